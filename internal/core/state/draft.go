package state

import (
	"reflect"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// draft copies all that the events may change, and shares the rest. Every commit
// makes one, and a state with hundreds of skills is large.
func (s *State) draft(events []*messages.Event) *State {
	next := &State{}
	from, to := reflect.ValueOf(s).Elem(), reflect.ValueOf(next).Elem()
	for i := range to.NumField() {
		// The unexported fields are protobuf's own, and must not be copied.
		if field := to.Field(i); field.CanSet() {
			field.Set(from.Field(i))
		}
	}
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
