// Package acp drives programs that speak version 1 of the Agent Client Protocol.
// No other package knows the protocol, or the quirks of the known agents.
package acp

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

const mendFolder = "create the folder, or start a session in another"

// Reaper ends the agents' process groups if the host dies, and the children that left them. A runtime has one.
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
	// Confine, if set, wraps every start of the program. The spec has what the program itself needs.
	Confine func(context.Context, sandbox.Spec) (command, env []string, err error)
	// TempDir is where a long line waits until it is whole. By default that is the system's temporary folder.
	TempDir string
	// Credit, Reaper and Logger may be nil.
	Credit *credit.Line
	Reaper *Reaper
	Logger *slog.Logger

	// shim is set for the start that logs in with a key.
	shim engineShim
}

// Start runs the program and shakes hands with it.
func (a Agent) Start(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
	c, err := a.start(ctx, spec, host)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (a Agent) command() []string {
	if len(a.Command) > 0 {
		return a.Command
	}
	command, _ := Known(a.Name)
	return command
}

// start returns an agent that is logged in, if a key is all that it lacked.
func (a Agent) start(ctx context.Context, spec driver.Spec, host driver.Host) (*conn, error) {
	c, err := a.launch(ctx, spec, host)
	if err != nil {
		return nil, err
	}
	if first := c; first.needsKey(ctx) {
		first.abandon(ctx)
		if c, err = first.startWithKey(ctx); err != nil {
			return nil, cmp.Or(ctx.Err(), first.loginFailed(err))
		}
	}
	c.locked(func() {
		err = cmp.Or(c.cause, ctx.Err())
		c.started = err == nil
	})
	if err != nil {
		c.abandon(ctx)
		return nil, err
	}
	return c, nil
}

// launch runs the program and shakes hands. The host is not told of its exit until it is marked as started.
func (a Agent) launch(ctx context.Context, spec driver.Spec, host driver.Host) (*conn, error) {
	if a.Command = a.command(); len(a.Command) == 0 || a.Command[0] == "" {
		return nil, fault.New(fault.LaunchFailed, "the agent %q has no command; give it one in the configuration", a.Name)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if cwd, err := filepath.Abs(spec.Cwd); err == nil {
		spec.Cwd = cwd
	}
	c := newConn(a, spec, host)
	command, env, err := c.commandLine(ctx)
	if err != nil {
		return nil, err
	}
	proc, err := process.Start(process.Config{Command: command, Env: env, Dir: spec.Cwd, Reaper: a.Reaper, Session: spec.Session})
	if err != nil {
		return nil, c.launchFailure(err)
	}
	c.attach(proc)
	if err := c.initialize(ctx); err != nil {
		c.abandon(ctx)
		return nil, err
	}
	return c, nil
}

func (c *conn) launchFailure(err error) error {
	next := "check its command and environment in the configuration"
	switch {
	case fault.OutOfDescriptors(err):
		return fault.NoDescriptors(fault.LaunchFailed)
	case errors.Is(err, process.ErrNoFolder):
		next = mendFolder
	case errors.Is(err, process.ErrNotExecutable):
		next = "make it executable (chmod +x), or correct the agent's command"
	case errors.Is(err, process.ErrNoProgram) && c.known.pkg != "":
		next = "install it with: " + c.known.install()
	case errors.Is(err, process.ErrNoProgram):
		next = "install it, or correct the agent's command"
	}
	return fault.New(fault.LaunchFailed, "cannot start %s: %v; %s", c.agent.Name, err, next)
}

// checkFolder finds a folder that went while the agent ran. The failure ends the agent,
// which would go on in the deleted folder even if a new one took its name.
func (c *conn) checkFolder() error {
	if err := process.CheckFolder(c.spec.Cwd); err != nil {
		return fault.New(fault.LaunchFailed, "%s cannot go on: %v; %s", c.agent.Name, err, mendFolder)
	}
	return nil
}
