package state

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// Waiting reports whether a permission request or a question is open.
func (s *State) Waiting() bool { return len(s.GetRequests())+len(s.GetQuestions()) > 0 }

// Cancellations returns the answers that cancel all of the session's own that are open.
func (s *State) Cancellations() []proto.Message {
	return s.CancellationsOf(func(of *messages.ChildRequest) bool { return of == nil })
}

// AllCancellations also cancels those that stand for a child's. A fork or an import must keep none, as the child is not its own.
func (s *State) AllCancellations() []proto.Message {
	return s.CancellationsOf(func(*messages.ChildRequest) bool { return true })
}

// CancellationsOf returns the answers that cancel some of those that are open, chosen by whose they are.
func (s *State) CancellationsOf(chosen func(*messages.ChildRequest) bool) (answers []proto.Message) {
	for _, request := range s.GetRequests() {
		if chosen(request.GetChild()) {
			answers = append(answers, &messages.PermissionResolved{Id: request.GetId(), Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_CANCELLED})
		}
	}
	for _, asked := range s.GetQuestions() {
		if chosen(asked.GetChild()) {
			answers = append(answers, &messages.QuestionAnswered{Id: asked.GetId(), Outcome: messages.QuestionOutcome_QUESTION_OUTCOME_CANCELLED})
		}
	}
	return answers
}

// AddsToRequest reports whether an event is about the tool call of an open permission request.
func (s *State) AddsToRequest(e *messages.Event) bool {
	id := cmp.Or(e.GetToolCall(), e.GetToolCallUpdate()).GetId()
	return id != "" && slices.ContainsFunc(s.GetRequests(), func(r *messages.PermissionRequested) bool {
		return r.GetToolCall().GetId() == id && r.GetChild() == nil
	})
}

// completeRequests gives an open request what the agent says of its call afterwards.
func (s *State) completeRequests(later *messages.ToolCall) {
	for _, request := range s.GetRequests() {
		if later.GetId() == "" || request.GetToolCall().GetId() != later.GetId() || request.GetChild() != nil {
			continue
		}
		request.ToolCall = proto.CloneOf(work.Complete(request.GetToolCall(), later))
		if command := work.Typed(later).GetCommand(); command != "" && command != work.Typed(request.GetToolCall()).GetCommand() {
			// Whoever answers must see what would run now.
			request.ToolCall.Command = command
		}
	}
}

func (s *State) isChilds(question uint64) bool {
	return slices.ContainsFunc(s.GetQuestions(), func(q *messages.QuestionAsked) bool { return q.GetId() == question && q.GetChild() != nil })
}
