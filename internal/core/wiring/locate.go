package wiring

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/workspace/disk"
	"github.com/agentruntime/agentruntime/messages"
)

// Relocate returns a workspace on this machine that is like the one that an imported session had, or nil for none.
func (c *Core) Relocate(ctx context.Context, created *messages.SessionCreated) (*messages.Workspace, error) {
	catalog, err := c.host.config.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	// The file names the profile, and must not get that profile's settings without its sandbox.
	wanted := engine.OptionsOf(created.GetWorkspace())
	if wanted.Sandbox = wanted.Sandbox || catalog.Profiles[created.GetProfile()].Workspace.GetSandbox(); created.GetWorkspace() == nil && !wanted.Sandbox {
		return nil, nil
	}
	return c.host.locate(ctx, created, wanted)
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
