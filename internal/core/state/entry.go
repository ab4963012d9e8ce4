package state

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// wholeRequests is the size up to which an entry holds its open requests whole.
const wholeRequests = 4 << 10

// Entry returns the state's Info as a store's index keeps it. Most commits write it again, so
// of large open requests it has only the ids, and the events from which [FillRequests] makes them.
func (s *State) Entry() *messages.SessionInfo {
	info := s.Info()
	if s.RequestBytes() <= wholeRequests {
		return info
	}
	for i, request := range info.GetRequests() {
		info.Requests[i] = &messages.PermissionRequested{Id: request.GetId()}
	}
	for i, asked := range info.GetQuestions() {
		info.Questions[i] = &messages.QuestionAsked{Id: asked.GetId()}
	}
	for _, source := range s.GetRequestSources() {
		info.RequestEvents = append(info.RequestEvents, source.GetSeq())
	}
	info.RequestEvents = slices.Compact(info.RequestEvents)
	return info
}

// FillRequests makes an entry whole, from the events that its RequestEvents names.
func FillRequests(entry *messages.SessionInfo, events []*messages.Event) {
	s := &State{}
	for _, event := range events {
		s.noteRequests(event)
	}
	entry.Requests, entry.Questions, entry.RequestEvents = s.GetRequests(), s.GetQuestions(), nil
}

// RequestBytes returns the size of the open permission requests and questions.
func (s *State) RequestBytes() int {
	if !s.Waiting() {
		return 0
	}
	return proto.Size(&State{Requests: s.GetRequests(), Questions: s.GetQuestions()})
}
