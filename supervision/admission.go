package supervision

import (
	"cmp"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// slot is the room that one agent takes, from its admission until its processes are gone.
// A session has at most one, so two of its agents never work at once.
type slot struct {
	provider *actor.PID
	starting bool
	evicted  bool
}

func (s *supervisor) admit(request *mail.Admit) {
	s.waiting = append(s.waiting, request)
	s.makeRoom()
	if n := len(s.waiting); n > 0 && s.waiting[n-1] == request {
		s.deps.Send(request.Provider, &mail.Waiting{})
	}
}

func (s *supervisor) settle(msg *mail.Settled) {
	if held := s.slotOf(msg.Session, msg.Provider); held != nil && held.starting {
		held.starting = false
		s.starting--
		s.makeRoom()
	}
}

func (s *supervisor) release(msg *mail.Released) {
	held := s.slotOf(msg.Session, msg.Provider)
	if held == nil {
		s.waiting = slices.DeleteFunc(s.waiting, func(w *mail.Admit) bool { return w.Provider.Equal(msg.Provider) })
		return
	}
	if held.starting {
		s.starting--
	}
	delete(s.slots, msg.Session)
	if c := s.sessions[msg.Session]; c != nil {
		s.replace(c)
	}
	s.makeRoom()
}

func (s *supervisor) noteActivity(msg *mail.Activity) {
	if c := s.sessions[msg.Session]; c != nil && !c.stopping {
		s.idleCount++
		c.busy, c.idleSince = msg.Busy, s.idleCount
		s.makeRoom()
	}
}

func (s *supervisor) spare(session string) {
	if held := s.slots[session]; held != nil {
		held.evicted = false
		s.makeRoom()
	}
}

func (s *supervisor) slotOf(session string, provider *actor.PID) *slot {
	if held := s.slots[session]; held != nil && held.provider.Equal(provider) {
		return held
	}
	return nil
}

// makeRoom admits in order of arrival, and parks an idle agent for each that is left waiting at the cap.
func (s *supervisor) makeRoom() {
	limits := s.deps.Limits
	for at := 0; at < len(s.waiting) && len(s.slots) < limits.Processes && s.starting < limits.Starting; {
		next := s.waiting[at]
		if s.slots[next.Session] != nil {
			at++
			continue
		}
		s.waiting = slices.Delete(s.waiting, at, at+1)
		s.slots[next.Session] = &slot{provider: next.Provider, starting: true}
		s.starting++
		s.deps.Send(next.Provider, &mail.Admitted{})
	}
	for short := len(s.waiting) - (limits.Processes - len(s.slots)); short > 0; {
		victim, leaving := s.leastRecentlyUsed()
		if victim == nil || leaving >= short {
			return
		}
		s.slots[victim.id].evicted = true
		s.deps.Send(victim.pid, &mail.Evict{})
	}
}

// leastRecentlyUsed returns the session whose agent has been idle longest, and how many are being parked.
func (s *supervisor) leastRecentlyUsed() (victim *child, leaving int) {
	for id, held := range s.slots {
		c := s.sessions[id]
		switch {
		case held.evicted || c == nil || c.pid == nil || c.stopping:
			leaving++
		case !c.busy && (victim == nil || cmp.Or(cmp.Compare(c.idleSince, victim.idleSince), cmp.Compare(c.id, victim.id)) < 0):
			victim = c
		}
	}
	return victim, leaving
}
