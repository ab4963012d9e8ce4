package testkit

import (
	"context"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Converse saves a native session in a folder, as if it had been begun in the agent's own program,
// so that it can be adopted. The texts are the user's and the agent's in turn.
func (a *Agent) Converse(cwd, nativeID string, texts ...string) {
	m := &memory{cwd: cwd}
	for pair := range slices.Chunk(texts, 2) {
		m.turns, m.replies = append(m.turns, pair[0]), append(m.replies, pair[1:]...)
	}
	a.change(func() { a.saved[nativeID] = m })
}

func (c *conn) ListSessions(ctx context.Context) (all []*messages.Conversation, _ error) {
	if _, err := c.begin(ctx, Call{Method: ListSessions}); err != nil {
		return nil, err
	}
	c.agent.change(func() {
		for _, id := range slices.Sorted(maps.Keys(c.agent.saved)) {
			if c.agent.saved[id].cwd == c.spec.Cwd {
				all = append(all, &messages.Conversation{Id: id})
			}
		}
	})
	return all, nil
}

func (c *conn) ReadSession(ctx context.Context, nativeID string) (history []*messages.Event, err error) {
	if _, err := c.begin(ctx, Call{Method: ReadSession, NativeID: nativeID}); err != nil {
		return nil, err
	}
	c.agent.change(func() {
		m := c.agent.saved[nativeID]
		if m == nil || m.cwd != c.spec.Cwd {
			err = fault.New(fault.ResumeFailed, "no such session: %s", nativeID)
			return
		}
		for i, text := range m.turns {
			history = append(history, event.List(&messages.UserMessage{Text: text})...)
			if i < len(m.replies) {
				history = append(history, &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: m.replies[i]}}})
			}
		}
	})
	return history, err
}
