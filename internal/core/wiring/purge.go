package wiring

import (
	"context"
	"errors"
	"fmt"
	"os"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Purge starts an agent as a deleted session would have, and has it delete its native sessions.
// It returns a sentence for each one that is left.
func (h *launcher) Purge(ctx context.Context, start deps.Start, nativeIDs []string) (notPurged []string) {
	if len(nativeIDs) == 0 {
		return nil
	}
	agent, end, failure := h.startToPurge(ctx, start)
	if failure == nil {
		defer end()
	}
	for _, id := range nativeIDs {
		err := failure
		if err == nil {
			limited, cancel := context.WithTimeout(ctx, h.limits.StartTimeout)
			err = agent.DeleteSession(limited, id)
			cancel()
		}
		if err != nil {
			notPurged = append(notPurged, fmt.Sprintf("%s keeps its native session %s: %s", start.Agent, id, fault.From(err, fault.AgentError).GetMessage()))
		}
	}
	return notPurged
}

func (h *launcher) startToPurge(ctx context.Context, start deps.Start) (_ driver.Deleter, end func(), _ error) {
	// No native session is opened, so the agent needs neither the session's servers nor any other folder.
	session := proto.CloneOf(start.Session)
	session.McpServers, session.AdditionalDirectories, session.Parent = nil, nil, nil
	if session.GetWorkspace() != nil {
		session.Workspace = &messages.Workspace{Sandbox: session.GetWorkspace().GetSandbox()}
	}
	var scratch string
	if _, err := os.Stat(session.GetCwd()); err != nil {
		if scratch, err = os.MkdirTemp("", "agentruntime-purge-"); err != nil {
			return nil, nil, err
		}
		session.Cwd = scratch
	}
	start.Session, start.State = session, &state.State{Created: session}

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
		return nil, nil, errors.New("it could not be started: " + fault.From(err, fault.LaunchFailed).GetMessage())
	}
	return granted{Conn: conn}, func() {
		limited, cancel := context.WithTimeout(ctx, h.limits.StopTimeout)
		defer cancel()
		if err := errors.Join(conn.Close(limited), h.EndStrays(limited, session.GetId()), os.RemoveAll(scratch)); err != nil {
			h.config.Logger.Warn("clearing up after a purge failed", "session", session.GetId(), "error", err)
		}
	}, nil
}
