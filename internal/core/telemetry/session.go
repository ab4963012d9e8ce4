package telemetry

import (
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// origin says whether a session's events are happening now. A fork or an import begins with
// copies of old ones, which must not be counted again.
type origin int

const (
	live origin = iota
	// undecided is a session of which only the creation is stored.
	undecided
	copying
)

// session is what is remembered of a session from one commit to the next.
type session struct {
	origin    origin
	restoring bool
	// The spans are nil unless they are open. They belong to the run runID.
	run, attempt trace.Span
	runID        uint64
}

func (s *session) idle() bool { return s.origin == live && !s.restoring && s.run == nil }

// notable is false for all that an agent streams, which is nearly every event.
func notable(e *messages.Event) bool { return !event.FromAgent(e) }

func (t *Telemetry) committed(batch *store.Batch) {
	if batch.Draft != "" {
		if batch.Info != nil {
			t.log(batch, &messages.Event{Seq: 1, Payload: &messages.Event_SessionCreated{SessionCreated: &messages.SessionCreated{Name: batch.Info.GetName()}}})
		}
		return
	}
	if batch.Unfinished && !slices.ContainsFunc(batch.Events, notable) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.contain()
	if t.sessions == nil {
		return
	}
	s := t.sessions[batch.Session]
	if s == nil {
		s = &session{}
		t.sessions[batch.Session] = s
	}
	defer func() {
		if !batch.Unfinished {
			s.origin = live
		}
		if s.idle() {
			delete(t.sessions, batch.Session)
		}
	}()

	events := batch.Events
	if s.origin = s.origin.after(events); s.origin != live {
		if events[0].GetSessionCreated() != nil {
			t.log(batch, events[0])
		}
		return
	}
	for _, e := range events {
		if notable(e) {
			t.count(s, e)
			t.trace(s, batch, e)
			t.log(batch, e)
		}
	}
}

// after returns the origin once the events are stored. A new session's second commit starts its agent, and a fork's does not.
func (o origin) after(events []*messages.Event) origin {
	first := events[0]
	switch {
	case first.GetSeq() == 1:
		return undecided
	case o == undecided && first.GetExecutionStarted() != nil:
		return live
	case o == undecided:
		return copying
	default:
		return o
	}
}
