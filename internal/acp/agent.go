// Package acp drives programs that speak version 1 of the Agent Client Protocol.
// No other package knows the protocol, or the quirks of the known agents.
package acp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"runtime/debug"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/acp/process"
	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/internal/limits"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	protocolVersion = 1
	module          = "github.com/agentruntime/agentruntime"
)

// Reaper ends the agents' process groups if the host dies. A runtime has one.
type Reaper = process.Reaper

// NewReaper returns a reaper, which starts its process with the first agent.
func NewReaper() *Reaper { return &Reaper{} }

// Agent is a program to start. It implements [driver.Provider].
type Agent struct {
	// Name is what errors call it.
	Name string
	// Command may be empty if Name is that of a known agent.
	Command []string
	// Env is the whole environment.
	Env []string
	// UnlistedModels permits models that the agent does not list.
	UnlistedModels bool
	// ErrorPhrases classify the agent's errors, ahead of the built-in table.
	ErrorPhrases map[messages.FailureCode][]string
	Limits       limits.Limits
	// Reaper and Logger may be nil.
	Reaper *Reaper
	Logger *slog.Logger
}

// Start runs the program and shakes hands with it.
func (a Agent) Start(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
	if len(a.Command) == 0 {
		a.Command, _ = Known(a.Name)
	}
	if len(a.Command) == 0 || a.Command[0] == "" {
		return nil, fault.New(fault.LaunchFailed, "the agent %q has no command; give it one in the configuration", a.Name)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if cwd, err := filepath.Abs(spec.Cwd); err == nil {
		spec.Cwd = cwd
	}
	c := newConn(a, spec, host)
	proc, err := process.Start(process.Config{Command: a.Command, Env: a.Env, Dir: spec.Cwd, Reaper: a.Reaper})
	if err != nil {
		return nil, c.launchFailure(err)
	}
	c.attach(proc)
	if err := c.initialize(ctx); err != nil {
		// An agent with no session has nothing to save.
		now, cancel := context.WithCancel(ctx)
		cancel()
		_ = c.Close(now)
		return nil, err
	}
	return c, nil
}

func (c *conn) launchFailure(err error) error {
	next := "check its command and environment in the configuration"
	switch {
	case errors.Is(err, process.ErrNoFolder):
		next = "create the folder, or start a session in another"
	case errors.Is(err, process.ErrNotExecutable):
		next = "make it executable (chmod +x), or correct the agent's command"
	case errors.Is(err, process.ErrNoProgram) && c.known.pkg != "":
		next = "install it with: " + c.known.install()
	case errors.Is(err, process.ErrNoProgram):
		next = "install it, or correct the agent's command"
	}
	return fault.New(fault.LaunchFailed, "cannot start %s: %v; %s", c.agent.Name, err, next)
}

// capabilities are what an agent said that it can do.
type capabilities struct {
	load, resume, close bool
	image, embedded     bool
	http                bool
}

func (c *conn) initialize(ctx context.Context) error {
	params := object{
		"protocolVersion": protocolVersion,
		"clientInfo":      object{"name": "agentruntime", "version": version()},
		"clientCapabilities": object{
			"fs":       object{"readTextFile": false, "writeTextFile": false},
			"terminal": false,
			"session":  object{"configOptions": object{"boolean": object{}}},
		},
	}
	err := c.call(ctx, "initialize", params, func(result gjson.Result) error {
		if spoken := result.Get("protocolVersion"); spoken.Int() != protocolVersion {
			return fault.New(fault.Protocol, "%s answered with protocol version %s, and the runtime speaks version %d; use a release of the agent that does too",
				c.agent.Name, c.quote(cmp.Or(spoken.Raw, "none")), protocolVersion)
		}
		if known := byInfo(result.Get("agentInfo.name").Str); known != nil {
			c.known = known
		}
		offered := result.Get("agentCapabilities")
		has := func(path string) bool { value := offered.Get(path); return value.IsObject() || value.Bool() }
		c.can = capabilities{
			load: has("loadSession"), resume: has("sessionCapabilities.resume"), close: has("sessionCapabilities.close"),
			image: has("promptCapabilities.image"), embedded: has("promptCapabilities.embeddedContext"),
			http: has("mcpCapabilities.http"),
		}
		c.greeted = true
		return nil
	})
	if err != nil {
		return err
	}
	if c.servers, err = c.mcpServers(); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started = c.cause == nil
	return c.cause
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if dependency.Path == module && dependency.Version != "" {
				return dependency.Version
			}
		}
	}
	return "(devel)"
}
