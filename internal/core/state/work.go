package state

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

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
		s.completeRequests(cmp.Or(event.GetToolCall(), event.GetToolCallUpdate()))
	case *messages.Event_QuestionAnswered:
		if p.QuestionAnswered.GetOutcome() == messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED {
			s.Transcript.add(1)
		}
	case *messages.Event_PermissionResolved:
		if p.PermissionResolved.GetOutcome() != messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED {
			return
		}
		for _, request := range s.GetRequests() {
			if request.GetId() == p.PermissionResolved.GetId() && work.Typed(request.GetToolCall()).GetPlan() != "" {
				s.Transcript.ApprovedPlan = request.GetId()
			}
		}
	}
}

// completeRequests gives an open request what it lacks from a call that came after it.
func (s *State) completeRequests(call *messages.ToolCall) {
	for i, request := range s.GetRequests() {
		if id := call.GetId(); id != "" && id == request.GetToolCall().GetId() {
			request = proto.CloneOf(request)
			request.ToolCall = work.Complete(request.GetToolCall(), call)
			// The draft for a tool call shares its requests with the state before it.
			s.Requests = slices.Clone(s.GetRequests())
			s.Requests[i] = proto.CloneOf(request)
		}
	}
}
