package handoff

import (
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/messages"
)

// mostChanged bounds the calls whose changes are held while their starts are looked for.
const mostChanged = 4096

// calls merges tool calls for a reader that goes backward, and so meets a call's start last.
type calls struct {
	changes map[string]*messages.ToolCall
	// denied are the refused permission requests that have not been reached.
	denied map[uint64]bool
	// ended says that an execution ended after this place.
	ended bool
}

func (c *calls) pass(event *messages.Event) {
	if c.changes == nil || len(c.changes)+len(c.denied) > mostChanged {
		c.changes, c.denied = map[string]*messages.ToolCall{}, map[uint64]bool{}
	}
	switch said, answer := transcript.CallIn(event), event.GetPermissionResolved(); {
	case said != nil && event.GetToolCall() == nil:
		change := transcript.Then(said, c.changes[said.GetId()])
		if c.denied[event.GetSeq()] {
			change = transcript.Then(said, nil)
			change.Status = transcript.Denied
			delete(c.denied, event.GetSeq())
		}
		c.changes[said.GetId()] = change
	case answer.GetOutcome() == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED:
		c.denied[answer.GetId()] = true
	case transcript.EndsExecution(event):
		c.ended = true
		clear(c.changes)
	}
}

// whole returns the outline of the call that has this start, as it ended.
func (c *calls) whole(start *messages.ToolCall) *messages.ToolCall {
	call := transcript.Then(start, c.changes[start.GetId()])
	delete(c.changes, start.GetId())
	if c.ended && !transcript.Over(call) {
		call.Status = transcript.Abandoned
	}
	return call
}
