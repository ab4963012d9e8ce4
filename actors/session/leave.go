package session

import (
	"cmp"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

func (s *session) park(reason string, then func()) {
	s.idle.Stop()
	s.endExecution(s.stopExecution(reason), false, then)
}

func (s *session) parkFor(call *mail.Call) {
	if !s.refuseIfBusy(call, "park") {
		s.park("it was parked", func() { s.answer(call, nil) })
	}
}

func (s *session) evict() {
	switch {
	case s.link == nil:
	case s.working():
		s.reportActivity()
		s.deps.Send(s.deps.Supervisor, &mail.EvictDeclined{Session: s.id})
	default:
		s.park("it was parked to make room for another agent", func() {})
	}
}

// rest parks an agent that stays idle, and then takes the session out of memory.
func (s *session) rest() {
	if s.idle.Running() && s.idleSince == s.state.GetSeq() {
		return
	}
	s.idleSince = s.state.GetSeq()
	if s.link == nil {
		s.idle.Set(s.deps, s.ctx.Self(), s.deps.Limits.UnloadAfter, s.ifStillIdle(s.leave))
		return
	}
	s.idle.Set(s.deps, s.ctx.Self(), s.deps.Limits.ParkAfter, s.ifStillIdle(func() { s.park("it was idle", func() {}) }))
}

func (s *session) ifStillIdle(act func()) func() {
	return func() {
		if s.idleSince == s.state.GetSeq() && !s.working() {
			act()
		}
	}
}

// leave asks to be stopped. If a call crosses the request, the supervisor ignores it, and the session rests again.
func (s *session) leave() {
	if s.leaving() {
		s.wait = halted{}
	}
	s.deps.Send(s.deps.Supervisor, &mail.Leave{Session: s.id, Final: s.leaving()})
}

func (s *session) leaving() bool { return s.closing || s.yielding }

func (s *session) close() {
	s.closing = true
	s.interrupt(fault.RuntimeClosed(), func() {})
}

func (s *session) delete(call *mail.Call) {
	s.deleting = append(s.deleting, call)
	cause := fault.New(fault.Stopped, "the session was deleted")
	s.cancel(s.state.GetQueue(), cause, func() { s.interrupt(cause, func() {}) })
}

// remove ends the agent and deletes the log. It calls done, if that is set, once the session is gone.
func (s *session) remove(done func()) {
	w, id, epoch := s.deps, s.id, s.epoch
	s.endAgent(false, func() {
		s.suspend(func() func() {
			err := w.Store.Delete(w.Context, id, epoch)
			return func() {
				if err != nil {
					s.storeFailed(err)
					return
				}
				w.Host.Forget(id)
				if done != nil {
					done()
				}
				for _, call := range s.deleting {
					s.answer(call, nil)
				}
				s.gone()
			}
		})
	})
}

func (s *session) gone() {
	cause := fault.NoSession(cmp.Or(s.name(), s.id))
	s.deps.Feed.End(s.id, cause)
	s.halt(cause, true)
}
