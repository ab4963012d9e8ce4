package wiring

import (
	"context"
	"fmt"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// Purge starts an agent as a deleted session would have, and has it delete its native sessions.
// It returns a sentence for each one that is left.
func (h *launcher) Purge(ctx context.Context, start deps.Start, nativeIDs []string) (notPurged []string) {
	if len(nativeIDs) == 0 {
		return nil
	}
	agent, end, failure := h.startAside(ctx, start)
	if failure == nil {
		defer end()
	} else {
		failure = fmt.Errorf("it could not be started: %w", failure)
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
