package editor

import (
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// takeWork follows the tool calls, and the requests that wait for an answer. They may come outside any turn.
func (t *translator) takeWork(event *messages.Event) {
	call := t.calls.Note(event)
	switch p := event.GetPayload().(type) {
	case *messages.Event_ToolCall:
		t.call(p.ToolCall, call, true)
	case *messages.Event_ToolCallUpdate:
		t.call(p.ToolCallUpdate, call, false)
	case *messages.Event_PermissionRequested:
		if !p.PermissionRequested.GetAutomatic() {
			t.requests[p.PermissionRequested.GetId()] = &openRequest{event, call}
		}
	case *messages.Event_PermissionResolved:
		if answer := p.PermissionResolved; answer.GetOutcome() == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED {
			t.tell(denial(answer, t.requests[answer.GetId()], call))
		}
		delete(t.requests, p.PermissionResolved.GetId())
	case *messages.Event_QuestionAsked:
		if !p.QuestionAsked.GetAutomatic() {
			t.requests[p.QuestionAsked.GetId()] = &openRequest{event: event}
		}
	case *messages.Event_QuestionAnswered:
		delete(t.requests, p.QuestionAnswered.GetId())
	case *messages.Event_ExecutionStopped, *messages.Event_ExecutionFailed, *messages.Event_ExecutionStarted:
		for _, ended := range t.calls.End() {
			t.add(callUpdate(&messages.ToolCall{Id: ended.GetId(), Status: ended.GetStatus()}, false))
		}
		t.attempt.calls = nil
	}
}

func (t *translator) call(change *messages.ToolCall, call *work.Call, first bool) {
	if t.muted {
		return
	}
	switch {
	case work.Finished(change):
		delete(t.attempt.calls, change.GetId())
	case first && t.attempt.calls == nil:
		t.attempt.calls = map[string]bool{change.GetId(): true}
	case first:
		t.attempt.calls[change.GetId()] = true
	}
	update := callUpdate(change, first)
	if title := betterTitle(call.Merged()); title != "" {
		update["title"] = title
	}
	t.add(update)
}
