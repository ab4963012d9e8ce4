package wiring

import (
	"context"
	"errors"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Browse starts an agent as a planned session would, has its record of conversations looked at, and ends it.
func (h *launcher) Browse(ctx context.Context, start deps.Start, look func(context.Context, driver.Adoptable) error) error {
	agent, end, err := h.startAside(ctx, start)
	if err != nil {
		return err
	}
	defer end()
	limited, cancel := context.WithTimeout(ctx, h.limits.StartTimeout)
	defer cancel()
	return look(limited, agent)
}

// startAside starts an agent that gets no prompt, for a session that is gone or is yet to be made.
func (h *launcher) startAside(ctx context.Context, start deps.Start) (_ granted, end func(), _ error) {
	// It needs neither the session's servers nor any other folder.
	session := proto.CloneOf(start.Session)
	session.McpServers, session.AdditionalDirectories, session.Parent = nil, nil, nil
	if session.GetWorkspace() != nil {
		session.Workspace = &messages.Workspace{Sandbox: session.GetWorkspace().GetSandbox()}
	}
	var scratch string
	if _, err := os.Stat(session.GetCwd()); err != nil {
		if scratch, err = os.MkdirTemp("", "agentruntime-aside-"); err != nil {
			return granted{}, nil, err
		}
		session.Cwd = scratch
	}
	start.Session, start.State = session, &state.State{Created: session}
	defer h.keepSkillDirs(session.GetId(), nil)

	limited, cancel := context.WithTimeout(ctx, h.limits.StartTimeout)
	defer cancel()
	conn, err := h.Start(limited, start, driver.Host{
		Report:   func(string, ...driver.Update) {},
		Ask:      func(string, driver.PermissionRequest) {},
		Question: func(string, driver.Question) {},
		Withdraw: func(string) {},
		Exited:   func(error) {},
	})
	if err != nil {
		_ = os.RemoveAll(scratch)
		return granted{}, nil, fault.From(err, fault.LaunchFailed)
	}
	return conn.(granted), func() {
		if start.Credit != nil {
			// It must not wait for room while it exits.
			start.Credit.Close()
		}
		// Even if the caller has gone, the agent gets time to leave its files in order.
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), h.limits.StopTimeout)
		defer cancel()
		if err := errors.Join(conn.Close(limited), h.EndStrays(limited, session.GetId()), os.RemoveAll(scratch)); err != nil {
			h.config.Logger.Warn("clearing up after an agent failed", "session", session.GetId(), "error", err)
		}
	}, nil
}
