package editor

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// turn is a prompt of the editor's that has no response yet.
type turn struct {
	// cancelled is closed when the editor no longer wants it.
	cancelled <-chan struct{}
	// The follower sets these, under the server's lock, and then closes over.
	run  uint64
	end  *messages.RunEnded
	err  error
	over chan struct{}
}

func (t *turn) outcome() (object, error) {
	switch reason, cause := t.end.GetStopReason(), t.end.GetCause(); {
	case cause.GetCode() == fault.Stopped:
		return stopped("cancelled"), nil
	case cause != nil:
		return nil, cause
	case slices.Contains([]string{"max_tokens", "max_turn_requests", "refusal"}, reason):
		return stopped(reason), nil
	}
	return stopped("end_turn"), nil
}

// match notes what an event says of the editor's own prompts, and reports whether it belongs to one.
func (s *session) match(event *messages.Event) bool {
	message, end := event.GetUserMessage(), event.GetRunEnded()
	if message == nil && end == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.turns[message.GetKey()]; t != nil {
		t.run = event.GetRun()
		return true
	}
	if end != nil {
		s.endedOwn = s.adopted[event.GetRun()] || s.turnOf(event.GetRun()) != nil
		delete(s.adopted, event.GetRun())
	} else if s.translator.past && strings.HasPrefix(message.GetKey(), namePrefix) {
		s.adopted[event.GetRun()] = true
	}
	t := s.turnOf(event.GetRun())
	if t == nil || end == nil {
		return false
	}
	t.end = end
	return true
}

// owns reports whether a request comes of the editor's own prompts, so that no other client can be counted on to answer it.
func (s *session) owns(request *messages.Event) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.turnOf(request.GetRun()); t != nil {
		// A stop answers the requests of its run as cancelled, and a denial must not get there first.
		return !isClosed(t.cancelled)
	}
	return s.adopted[request.GetRun()] || request.GetRun() == 0 && s.endedOwn
}

// turnOf needs the server's lock. It returns nil for another client's run.
func (s *session) turnOf(run uint64) *turn {
	for _, t := range s.turns {
		if t.run == run && run != 0 {
			return t
		}
	}
	return nil
}

func (s *session) waiting() (some bool) {
	s.locked(func() { some = len(s.turns) > 0 })
	return some
}

func (s *session) finishTurns() { s.release(nil, func(t *turn) bool { return t.end != nil }) }

// release lets some prompts be answered: with the error if there is one, or else as their runs ended.
func (s *session) release(err error, which func(*turn) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, t := range s.turns {
		if which(t) {
			t.err = err
			close(t.over)
			delete(s.turns, key)
		}
	}
}
