package state

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// draft copies all that the events may change, and shares the rest. Every commit
// makes one, and a state with hundreds of skills is large.
func (s *State) draft(events []*messages.Event) *State {
	next := &State{}
	fields := next.ProtoReflect()
	s.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		fields.Set(field, value)
		return true
	})
	if !s.ChangedBy(events) {
		next.Transcript = proto.CloneOf(s.GetTranscript())
		return next
	}
	// These are replaced, and never changed.
	next.Created, next.CreateTime, next.UpdateTime, next.Skills = nil, nil, nil, nil
	next = proto.CloneOf(next)
	next.Created, next.CreateTime, next.UpdateTime, next.Skills = s.GetCreated(), s.GetCreateTime(), s.GetUpdateTime(), s.GetSkills()
	return next
}

// ChangedBy reports whether the events do more than lengthen the log and the transcript.
func (s *State) ChangedBy(events []*messages.Event) bool {
	return slices.ContainsFunc(events, event.ChangesState) || slices.ContainsFunc(events, s.GetTranscript().retitles) ||
		len(s.GetRequests()) > 0 && slices.ContainsFunc(events, s.AddsToRequest)
}
