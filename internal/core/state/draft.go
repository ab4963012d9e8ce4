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
	next := shallow(s)
	if !s.ChangedBy(events) {
		next.Transcript = proto.CloneOf(s.GetTranscript())
		return next
	}
	// These are replaced, and never changed.
	next.Created, next.CreateTime, next.UpdateTime, next.Skills, next.Agents = nil, nil, nil, nil, nil
	next = proto.CloneOf(next)
	next.Created, next.CreateTime, next.UpdateTime, next.Skills = s.GetCreated(), s.GetCreateTime(), s.GetUpdateTime(), s.GetSkills()
	next.Agents = make(map[string]*Agent, len(s.GetAgents()))
	for name, agent := range s.GetAgents() {
		next.Agents[name] = agent.draft()
	}
	return next
}

// draft shares the snapshot and each turn, which are most of an agent and are never changed.
func (a *Agent) draft() *Agent {
	next := shallow(a)
	next.Snapshot = nil
	if a.GetNative() != nil {
		next.Native = shallow(a.GetNative())
		next.Native.Turns = nil
	}
	next = proto.CloneOf(next)
	if next.Snapshot = a.GetSnapshot(); next.Native != nil {
		next.Native.Turns = slices.Clone(a.GetNative().GetTurns())
	}
	return next
}

// shallow returns a message that shares its fields with another.
func shallow[M any](message *M) *M {
	next := new(M)
	from, to := reflect.ValueOf(message).Elem(), reflect.ValueOf(next).Elem()
	for i := range to.NumField() {
		// The unexported fields are protobuf's own, and must not be copied.
		if field := to.Field(i); field.CanSet() {
			field.Set(from.Field(i))
		}
	}
	return next
}

// ChangedBy reports whether the events do more than lengthen the log and the transcript.
func (s *State) ChangedBy(events []*messages.Event) bool {
	return slices.ContainsFunc(events, event.ChangesState) || slices.ContainsFunc(events, s.GetTranscript().retitles) ||
		len(s.GetRequests()) > 0 && slices.ContainsFunc(events, s.AddsToRequest)
}
