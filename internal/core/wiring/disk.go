package wiring

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
)

// homes returns the runtime's own folders, which no checkpoint holds. A server with no Dir hides the one round WorkspaceDir.
func (h *host) homes() []string {
	homes := []string{h.config.Dir}
	if parent := filepath.Dir(h.config.WorkspaceDir); slices.Contains(h.config.Hidden, parent) {
		homes = append(homes, parent)
	}
	return homes
}

// setup returns the command of the session's first profile, as the configuration has it now. No log or repository can name one.
func (h *launcher) setup(ctx context.Context, now *state.State, caller mail.Caller, cwd string) (*process.Config, error) {
	catalog, err := h.config.Catalog(ctx)
	script := catalog.Profiles[now.GetCreated().GetProfile()].Setup
	if err != nil || script == "" {
		return nil, err
	}
	command, err := h.command(ctx, now, caller, cwd, "/bin/sh", "-c", script)
	if err != nil {
		return nil, fault.New(fault.Workspace, "the setup command was not started: %v", err)
	}
	return &command, nil
}

// command returns what runs a program for a session, with its caller's environment, and in its sandbox if it has one.
func (h *launcher) command(ctx context.Context, now *state.State, caller mail.Caller, cwd string, words ...string) (c process.Config, err error) {
	c = process.Config{Command: words, Env: h.env(caller), Dir: cwd, Reaper: h.reaper, Session: now.GetCreated().GetId()}
	if now.GetCreated().GetWorkspace().GetSandbox() {
		c.Command, c.Env, err = h.confine(ctx, now, sandbox.Spec{Command: c.Command, Env: c.Env, Dir: cwd})
	}
	return c, err
}
