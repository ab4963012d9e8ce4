package wiring

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/workspace"
)

// Sandbox is the configuration's part of every sandbox.
type Sandbox struct{ Read, Write, Hide []string }

// confine returns the command and environment that run a program in a session's sandbox.
// It adds the configuration's lists to spec, and lends the session's worktree if it has one.
func (h *host) confine(ctx context.Context, files workspace.Workspace, spec sandbox.Spec) (command, env []string, err error) {
	catalog, err := h.config.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	spec.Read = slices.Concat(spec.Read, catalog.Sandbox.Read)
	spec.Write = slices.Concat(spec.Write, catalog.Sandbox.Write)
	spec.Hide = slices.Concat(spec.Hide, catalog.Sandbox.Hide)
	for _, dir := range []string{h.config.Dir} {
		if dir == "" {
			continue
		}
		if dir, err = filepath.Abs(dir); err != nil {
			return nil, nil, err
		}
		spec.Hide = append(spec.Hide, dir)
	}
	if files.Worktree != nil {
		loan, err := files.Lend(ctx)
		if err != nil {
			return nil, nil, err
		}
		spec.Worktree = (*sandbox.Worktree)(&loan)
	}
	return sandbox.Wrap(ctx, spec)
}
