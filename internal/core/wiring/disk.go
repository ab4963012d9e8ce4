package wiring

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
)

// setup returns the command of the session's first profile, as the configuration has it now. No log or repository can name one.
func (h *launcher) setup(ctx context.Context, now *state.State, caller mail.Caller, cwd string) (*process.Config, error) {
	catalog, err := h.config.Catalog(ctx)
	script := catalog.Profiles[now.GetCreated().GetProfile()].Setup
	if err != nil || script == "" {
		return nil, err
	}
	command := &process.Config{Command: []string{"/bin/sh", "-c", script}, Env: h.env(caller), Dir: cwd, Reaper: h.reaper, Session: now.GetCreated().GetId()}
	if now.GetCreated().GetWorkspace().GetSandbox() {
		return nil, fault.New(fault.Workspace, "a setup command cannot be confined")
	}
	return command, nil
}
