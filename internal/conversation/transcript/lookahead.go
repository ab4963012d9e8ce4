package transcript

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

// callsAhead is how many later tool calls may start before one is taken to have been abandoned.
const callsAhead = 1024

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
}

type scouted struct {
	id   string
	call Call
}

// outcome returns the last state of the tool call that is the reader's next event.
func (s *scout) outcome(ctx context.Context, reader cursor) (Call, error) {
	if len(s.calls) == 0 {
		s.ahead, s.byID = reader, map[string]*scouted{}
	}
	for len(s.calls) == 0 || !s.calls[0].call.finished() && len(s.calls) <= callsAhead {
		event, err := s.ahead.peek(ctx)
		if err != nil {
			return Call{}, err
		}
		// Agents use an id again in a later turn.
		if event == nil || event.GetPromptSent() != nil || event.GetContextReset() != nil {
			break
		}
		s.ahead.pass()
		if call := event.GetToolCall(); call != nil {
			s.byID[call.GetId()] = &scouted{call.GetId(), CallOf(call)}
			s.calls = append(s.calls, s.byID[call.GetId()])
		} else if change := event.GetToolCallUpdate(); change != nil && s.byID[change.GetId()] != nil {
			open := s.byID[change.GetId()]
			open.call = open.call.Then(CallOf(change))
		}
	}
	first := s.calls[0]
	s.calls = s.calls[1:]
	if s.byID[first.id] == first {
		delete(s.byID, first.id)
	}
	return first.call, nil
}
