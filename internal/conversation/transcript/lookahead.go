package transcript

import (
	"cmp"
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	// callsAhead is how many later tool calls may start before one is shown as it then stands.
	callsAhead = 1024
	// bytesAhead is how far past its turn a call is followed, with eventBytes counted for each event.
	bytesAhead = 4 << 20
	eventBytes = 256
)

// verdict returns how the attempt whose prompt was just passed ended. It is nil
// if the prompt was accepted, which settles the matter, or if the attempt is still open.
func verdict(ctx context.Context, ahead cursor) (*messages.AttemptEnded, error) {
	for {
		event, err := ahead.peek(ctx)
		if event == nil || event.GetPromptAccepted() != nil || event.GetAttemptEnded() != nil {
			return event.GetAttemptEnded(), err
		}
		ahead.pass()
	}
}

// scout reads ahead for the updates of tool calls. It keeps its place from one
// call to the next, so that calls which overlap do not each read the same events.
type scout struct {
	ahead cursor
	// calls are those that it has passed and the reader has not, oldest first.
	calls []*scouted
	byID  map[string]*scouted
	// asked holds the calls of the permission requests that it has passed and not seen answered.
	asked map[uint64]*scouted
	// read is about how many bytes it has passed.
	read int
}

type scouted struct {
	id      string
	outline *messages.ToolCall
	events  []uint64
	// limit is the scout's read at which to stop looking, or zero while the call's own turn lasts.
	limit int
}

// outcome returns the last state of the tool call that is the reader's next event.
func (s *scout) outcome(ctx context.Context, reader cursor) (*scouted, error) {
	if len(s.calls) == 0 {
		s.ahead, s.byID, s.asked = reader, map[string]*scouted{}, map[uint64]*scouted{}
	}
	for len(s.calls) == 0 || s.awaits(s.calls[0]) && len(s.calls) <= callsAhead {
		event, err := s.ahead.peek(ctx)
		if err != nil {
			return nil, err
		}
		if event == nil {
			break
		}
		s.ahead.pass()
		s.note(event)
	}
	first := s.calls[0]
	s.calls = s.calls[1:]
	if s.byID[first.id] == first {
		delete(s.byID, first.id)
	}
	return first, nil
}

func (s *scout) awaits(call *scouted) bool {
	// Agents use an id again, and a call whose id is taken hears no more.
	return !Over(call.outline) && s.byID[call.id] == call && (call.limit == 0 || s.read < call.limit)
}

func (s *scout) note(event *messages.Event) {
	said := CallIn(event)
	s.read += eventBytes + len(said.GetJson()) + len(event.GetAgentMessage().GetText()) + len(event.GetAgentThought().GetText())
	if event.GetToolCall() != nil {
		s.byID[said.GetId()] = &scouted{id: said.GetId()}
		s.calls = append(s.calls, s.byID[said.GetId()])
	}
	switch call, answer := s.byID[said.GetId()], event.GetPermissionResolved(); {
	case said != nil && call != nil:
		call.note(event)
		if event.GetPermissionRequested() != nil {
			s.asked[event.GetSeq()] = call
		}
	case answer != nil:
		if call = s.asked[answer.GetId()]; call != nil && answer.GetOutcome() == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED {
			call.outline.Status = Denied
			delete(s.byID, call.id)
		}
		delete(s.asked, answer.GetId())
	case EndsExecution(event):
		for _, call := range s.byID {
			if !Over(call.outline) {
				call.outline.Status = Abandoned
			}
		}
		clear(s.byID)
	case event.GetPromptSent() != nil:
		for _, call := range s.byID {
			call.limit = cmp.Or(call.limit, s.read+bytesAhead)
		}
	}
}
