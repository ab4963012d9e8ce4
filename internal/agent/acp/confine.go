package acp

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// place is a folder or file of an agent's own: name, within the folder that variable names.
type place struct {
	// usual is that folder if the variable is not set, relative to the user's home. Without it there is then no such place.
	variable, usual, name string
	// file says that it is not to be made if it is missing.
	file bool
}

func xdgPlaces(name string) []place {
	return []place{
		{variable: "XDG_CONFIG_HOME", usual: ".config", name: name}, {variable: "XDG_CACHE_HOME", usual: ".cache", name: name},
		{variable: "XDG_DATA_HOME", usual: ".local/share", name: name}, {variable: "XDG_STATE_HOME", usual: ".local/state", name: name},
	}
}

// statePaths says where an agent with this environment keeps its own things.
func (k *known) statePaths(env []string) (paths []string) {
	home := environ.Get(env, "HOME")
	for _, p := range k.state {
		folder := environ.Get(env, p.variable)
		if folder == "" && p.usual != "" && home != "" {
			folder = filepath.Join(home, p.usual)
		}
		path := filepath.Join(folder, p.name)
		if _, err := os.Stat(path); folder != "" && (err == nil || !p.file) {
			paths = append(paths, path)
		}
	}
	return paths
}

// commandLine returns what really starts. The agent's own command stays as it is, since quirks and logins go by that.
func (c *conn) commandLine(ctx context.Context) (command, env []string, err error) {
	a := c.agent
	if env = c.known.environment(a.Env); a.Confine == nil {
		return a.Command, env, nil
	}
	spec := sandbox.Spec{
		Command: a.Command, Env: environ.With(env, c.known.confinedEnv),
		Dir: c.spec.Cwd, Additional: c.spec.AdditionalDirectories, State: c.known.statePaths(env),
	}
	if a.shim != "" {
		spec.Write = append(spec.Write, string(a.shim))
	}
	for _, server := range c.spec.MCPServers {
		if len(server.Command) == 0 {
			continue
		}
		spec.Children = append(spec.Children, server.Command)
		// Only the runtime's own server has trusted tools.
		if len(server.TrustedTools) > 0 {
			spec.Write = append(spec.Write, server.Env[tools.FolderVariable])
		}
	}
	switch command, env, err = a.Confine(ctx, spec); {
	case err == nil || ctx.Err() != nil:
		return command, env, ctx.Err()
	case errors.Is(err, process.ErrNoFolder), errors.Is(err, process.ErrNoProgram), errors.Is(err, process.ErrNotExecutable):
		return nil, nil, c.launchFailure(err)
	}
	return nil, nil, fault.New(fault.Workspace, "%s was not started: %v", a.Name, err)
}
