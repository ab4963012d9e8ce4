package wiring

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Sandbox is the configuration's part of every sandbox.
type Sandbox struct{ Read, Write, Hide []string }

// confine returns the command and environment that run a program in a session's sandbox.
// It adds the configuration's lists to spec, and lends the worktree that the session works in.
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
	if err := h.lend(ctx, now, &spec); err != nil {
		return nil, nil, err
	}
	return sandbox.Wrap(ctx, spec)
}

// lend gives a sandbox the worktree that a session works in, if it works in one.
func (h *launcher) lend(ctx context.Context, now *state.State, spec *sandbox.Spec) error {
	owner, err := h.worktreeOwner(ctx, now)
	if owner == nil {
		return err
	}
	files, err := h.disk.Of(owner)
	if err != nil {
		return err
	}
	if !files.Worktree.Confined {
		// The owner commits straight to the user's repository, which no sandbox may change.
		spec.Show = append(spec.Show, files.Folder)
		return nil
	}
	loan, err := files.Lend(ctx)
	spec.Worktree = (*sandbox.Worktree)(&loan)
	return err
}

// worktreeOwner returns the session itself, or the ancestor whose worktree it shares, or nil.
func (h *launcher) worktreeOwner(ctx context.Context, now *state.State) (*state.State, error) {
	if now.GetCreated().GetWorkspace().GetWorktree() != nil {
		return now, nil
	}
	for parent := now.GetCreated().GetParent(); parent != nil; {
		info, err := h.store.Find(ctx, parent.GetId())
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, nil
		case err != nil:
			return nil, fault.InStore(err)
		case info.GetId() != parent.GetId() || info.GetCwd() != now.Cwd():
			return nil, nil
		case info.GetWorkspace().GetWorktree() != nil:
			return &state.State{Created: &messages.SessionCreated{Id: info.GetId(), Workspace: info.GetWorkspace()}}, nil
		}
		parent = info.GetParent()
	}
	return nil, nil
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
