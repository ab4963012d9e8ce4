package wiring

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/workspace/disk"
	"github.com/agentruntime/agentruntime/messages"
)

// Relocate returns a workspace on this machine that is like the one that an imported session had.
func (c *Core) Relocate(ctx context.Context, created *messages.SessionCreated) (*messages.Workspace, error) {
	return c.host.locate(ctx, created, engine.OptionsOf(created.GetWorkspace()))
}

func (m machine) CheckWorkspace(ctx context.Context, cwd string, wanted *messages.WorkspaceOptions) error {
	_, err := m.locate(ctx, &messages.SessionCreated{Cwd: cwd}, wanted)
	return err
}

func (h *host) locate(ctx context.Context, created *messages.SessionCreated, wanted *messages.WorkspaceOptions) (*messages.Workspace, error) {
	located, err := (&disk.Disk{Root: h.config.WorkspaceDir}).Locate(ctx, created, wanted)
	if err != nil {
		return nil, fault.From(err, fault.Workspace)
	}
	return located, nil
}
