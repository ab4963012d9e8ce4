package acp

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/event"
)

const (
	maxSubAgents = 1024
	maxUnclaimed = 64
	// unclaimedBytes bounds all of those but the newest.
	unclaimedBytes = 8 << 20
)

// owner returns the native session that answers for an id, or nil. An id that we never opened is a
// sub-agent's, and belongs for good to the session that was in use when it first spoke.
func (s *sessions) owner(id string) (string, *session) {
	if _, retired := s.retired[id]; retired {
		return "", nil
	}
	if found := s.open[id]; found != nil {
		return id, found
	}
	if parent, seen := s.parents[id]; seen {
		return parent, s.open[parent]
	}
	current := s.open[s.current]
	if current == nil || !current.prompted || s.early != nil {
		return id, s.get(id)
	}
	if s.parents == nil {
		s.parents = map[string]string{}
	}
	if len(s.parents) < maxSubAgents {
		s.parents[strings.Clone(id)] = s.current
	}
	return s.current, current
}

// unclaimedCall is a sub-agent's word of a tool call that it has not asked about.
type unclaimedCall struct {
	update update
	first  bool
}

// onSubAgentCall keeps a sub-agent's tool calls out of its session's log until it asks about one. From then on the
// call is the session's, so that the request shows what it is for, and the call is seen to end.
func (c *conn) onSubAgentCall(id string, s *session, u *update, first bool) {
	if s.tools.find(u.toolCallID) != nil && !first {
		c.reportCall(id, s, u, false)
		return
	}
	size := 0
	for i, call := range slices.Backward(s.unclaimed) {
		if size += len(call.update.all.Raw); size > unclaimedBytes || len(s.unclaimed)-i == maxUnclaimed {
			s.unclaimed = slices.Delete(s.unclaimed, 0, i+1)
			break
		}
	}
	s.unclaimed = append(s.unclaimed, unclaimedCall{parseUpdate(keep(u.all.Raw)), first})
}

func (c *conn) claimCall(id string, s *session, toolCallID string) {
	s.unclaimed = slices.DeleteFunc(s.unclaimed, func(call unclaimedCall) bool {
		if call.update.toolCallID == toolCallID {
			c.reportCall(id, s, &call.update, call.first)
		}
		return call.update.toolCallID == toolCallID
	})
}

// reportCall takes nil for a session that is not open.
func (c *conn) reportCall(id string, s *session, u *update, first bool) {
	e, call := event.NewCall(first)
	if u.fill(call); s != nil {
		c.release(id, s)
		s.turn.afterTool = true
		c.known.tools.label(call, c.spec.MCPServers, s.tools.note(call, u.meta, first), u)
	}
	c.batch.addEvent(id, e)
}
