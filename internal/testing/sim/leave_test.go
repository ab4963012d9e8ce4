package sim

import (
	"time"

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
	h.Send(h.Supervisor, &mail.Close{Done: func() {
		s.Go(func() { h.Send(h.Writer, &mail.Close{Done: func() { h.closed = true }}) })
	}})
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
	h.Send(h.Supervisor, &mail.Drain{Done: func() {
		s.count("path", "a drain ends")
		s.Go(s.shutDown)
	}})
}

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
