package sim

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// drainLimit is how long a node waits for its runs before it shuts down.
const drainLimit = 30 * time.Second

// shutDown does what closing the engine does, without blocking.
func (s *simulation) shutDown() {
	h := s.host
	if h.closing || h.dead {
		return
	}
	s.trace("user", "shuts the runtime down")
	h.closing = true
	done := mail.NewSignal()
	h.Send(h.Supervisor, &mail.Close{Done: done})
	s.Go(func() {
		for _, next := range []*actor.PID{h.Admission, h.Writer} {
			if s.awaitSignal(done); h.dead {
				return
			}
			done = mail.NewSignal()
			h.Send(next, &mail.Close{Done: done})
		}
		s.awaitSignal(done)
		h.closed = true
	})
}

// checkClosed runs when a shutdown has returned.
func (s *simulation) checkClosed() {
	for _, p := range s.host.processes {
		if !p.gone {
			s.violate("an agent of %s outlived the shutdown", p.ledger.id)
		}
	}
	for _, c := range s.calls {
		s.violate("the shutdown left %s unanswered", c)
	}
}

// drain hands the sessions over as a node of a cluster does. The next host stands for the other nodes.
func (s *simulation) drain() {
	h := s.host
	if h.draining || h.closing || h.dead {
		return
	}
	s.trace("user", "drains the runtime")
	h.draining = true
	s.AfterFunc(drainLimit, func() { s.Go(s.shutDown) })
	done := mail.NewSignal()
	h.Send(h.Supervisor, &mail.Drain{Done: done})
	s.Go(func() {
		if s.awaitSignal(done); !h.dead {
			s.count("path", "a drain ends")
			s.shutDown()
		}
	})
}

func (s *simulation) awaitSignal(done mail.Signal) { s.await(func() bool { return len(done) > 0 }) }

// yielded wakes a session again that was handed over, as its next node would.
func (s *simulation) yielded(id string) {
	l := s.ledger(id)
	s.trace("host", "has yielded %s", id)
	s.count("path", "a session is yielded")
	for _, p := range s.host.processes {
		if p.ledger == l && !p.gone {
			s.violate("%s was handed over while its agent was running", id)
		}
	}
	if !s.host.draining {
		s.Go(func() { s.call(l, mail.Resume{}) })
	}
}
