package wiring

import (
	"context"
	"os"
	"slices"

	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/state"
)

// Sandbox is the configuration's part of every sandbox.
type Sandbox struct{ Read, Write, Hide []string }

// confine returns the command and environment that run a program in a session's sandbox.
// It adds the configuration's lists to spec, and lends the session's worktree if it has one.
func (h *launcher) confine(ctx context.Context, now *state.State, spec sandbox.Spec) (command, env []string, err error) {
	catalog, err := h.config.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	spec.Read = slices.Concat(spec.Read, catalog.Sandbox.Read)
	spec.Write = slices.Concat(spec.Write, catalog.Sandbox.Write)
	spec.Hide = slices.Concat(spec.Hide, catalog.Sandbox.Hide)
	for _, dir := range []string{h.config.Dir, h.config.WorkspaceDir} {
		if dir == "" {
			continue
		}
		// A missing folder cannot be hidden, and a later session's files would show in it.
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, nil, err
		}
		spec.Hide = append(spec.Hide, dir)
	}
	if now.GetCreated().GetWorkspace().GetWorktree() != nil {
		files, err := h.disk.Of(now)
		if err != nil {
			return nil, nil, err
		}
		loan, err := files.Lend(ctx)
		if err != nil {
			return nil, nil, err
		}
		spec.Worktree = (*sandbox.Worktree)(&loan)
	}
	return sandbox.Wrap(ctx, spec)
}

// confineAgent also shows the folders of the session's skills, whose scripts the agent may have to run.
func (h *launcher) confineAgent(ctx context.Context, start deps.Start, spec sandbox.Spec) (command, env []string, err error) {
	source, err := h.Skills(ctx, start.Session.GetId(), spec.Dir, start.Caller)
	if err != nil {
		return nil, nil, err
	}
	found := source.Scan()
	for _, skill := range found.List() {
		spec.Show = append(spec.Show, found.Folder(skill.GetName()))
	}
	return h.confine(ctx, start.State, spec)
}
