package sim

import (
	"slices"
	"time"
)

// closeLimit is how long a provider actor waits for Close before it gives the agent up for lost.
// Only a driver that breaks its contract is that slow, so this timer never overtakes a task.
const closeLimit = 10 * time.Second

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

type timer struct {
	length time.Duration
	due    time.Time
	f      func()
}

// Now implements [sched.Clock].
func (s *simulation) Now() time.Time { return s.now }

// AfterFunc implements [sched.Clock].
func (s *simulation) AfterFunc(d time.Duration, f func()) func() bool {
	t := &timer{length: d, due: s.now.Add(d), f: f}
	at := len(s.timers)
	for at > 0 && s.timers[at-1].due.After(t.due) {
		at--
	}
	s.timers = slices.Insert(s.timers, at, t)
	return func() bool {
		at := slices.Index(s.timers, t)
		if at >= 0 {
			s.timers = slices.Delete(s.timers, at, at+1)
		}
		return at >= 0
	}
}

// tick moves the time to the next timer, if one is due within the horizon, and fires it.
func (s *simulation) tick(horizon time.Duration) bool {
	if len(s.timers) == 0 || s.timers[0].due.Sub(s.now) > horizon {
		return false
	}
	t := s.timers[0]
	s.now, s.timers = t.due, slices.Delete(s.timers, 0, 1)
	s.trace("clock", "a timer of %v is due", t.length)
	t.f()
	return true
}
