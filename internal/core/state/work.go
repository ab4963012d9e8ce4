package state

import (
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// noteWork keeps what a handoff could not find in bounded time. It must see an answer while its request is still open.
func (s *State) noteWork(event *messages.Event) {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ToolCall, *messages.Event_ToolCallUpdate, *messages.Event_OtherUpdate:
		if work.HoldsPlan(event) {
			s.Transcript.LastPlan = event.GetSeq()
		}
	case *messages.Event_QuestionAnswered:
		if p.QuestionAnswered.GetOutcome() == messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED && !s.isChilds(p.QuestionAnswered.GetId()) {
			s.Transcript.add(1)
		}
	case *messages.Event_PermissionResolved:
		if p.PermissionResolved.GetOutcome() != messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED {
			return
		}
		for _, request := range s.GetRequests() {
			if request.GetId() == p.PermissionResolved.GetId() && request.GetChild() == nil && work.Typed(request.GetToolCall()).GetPlan() != "" {
				s.Transcript.ApprovedPlan = request.GetId()
			}
		}
	}
}
