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

// noteRequests folds what opens, completes and closes requests. It needs no other part of the state.
func (s *State) noteRequests(event *messages.Event) {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ToolCall:
		s.completeRequests(event.GetSeq(), p.ToolCall)
	case *messages.Event_ToolCallUpdate:
		s.completeRequests(event.GetSeq(), p.ToolCallUpdate)
	case *messages.Event_PermissionRequested:
		s.Requests = append(s.Requests, proto.CloneOf(p.PermissionRequested))
		s.addSource(p.PermissionRequested.GetId(), event.GetSeq())
	case *messages.Event_PermissionResolved:
		s.Requests = slices.DeleteFunc(s.Requests, func(r *messages.PermissionRequested) bool { return r.GetId() == p.PermissionResolved.GetId() })
		s.dropSources(p.PermissionResolved.GetId())
	case *messages.Event_QuestionAsked:
		s.Questions = append(s.Questions, proto.CloneOf(p.QuestionAsked))
		s.addSource(p.QuestionAsked.GetId(), event.GetSeq())
	case *messages.Event_QuestionAnswered:
		s.Questions = slices.DeleteFunc(s.Questions, func(q *messages.QuestionAsked) bool { return q.GetId() == p.QuestionAnswered.GetId() })
		s.dropSources(p.QuestionAnswered.GetId())
	}
}

func (s *State) addSource(request, seq uint64) {
	s.RequestSources = append(s.RequestSources, &RequestSource{Request: request, Seq: seq})
}

func (s *State) dropSources(request uint64) {
	s.RequestSources = slices.DeleteFunc(s.RequestSources, func(source *RequestSource) bool { return source.GetRequest() == request })
}

// completeRequests gives an open request what the agent says of its call afterwards.
func (s *State) completeRequests(seq uint64, later *messages.ToolCall) {
	for _, request := range s.GetRequests() {
		if later.GetId() == "" || request.GetToolCall().GetId() != later.GetId() || request.GetChild() != nil {
			continue
		}
		call := work.Follow(request.GetToolCall(), later)
		if fields := changedFields(request.GetToolCall(), call); fields != 0 {
			request.ToolCall = proto.CloneOf(call)
			s.replaceSources(&RequestSource{Request: request.GetId(), Seq: seq, Fields: fields})
		}
	}
}

// replaceSources adds a source, and drops those that no longer give the request any field.
func (s *State) replaceSources(newest *RequestSource) {
	kept := s.RequestSources[:0]
	for _, source := range s.GetRequestSources() {
		if source.GetRequest() == newest.GetRequest() && source.GetFields() != 0 {
			if source.Fields &^= newest.GetFields(); source.GetFields() == 0 {
				continue
			}
		}
		kept = append(kept, source)
	}
	kept = append(kept, newest)
	s.RequestSources = kept
}

// changedFields has a bit for each field that differs, by its number.
func changedFields(before, after *messages.ToolCall) (bits uint64) {
	a, b := before.ProtoReflect(), after.ProtoReflect()
	fields := a.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); !a.Get(field).Equal(b.Get(field)) {
			bits |= 1 << field.Number()
		}
	}
	return bits
}

func (s *State) isChilds(question uint64) bool {
	return slices.ContainsFunc(s.GetQuestions(), func(q *messages.QuestionAsked) bool { return q.GetId() == question && q.GetChild() != nil })
}
