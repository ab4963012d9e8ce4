package deps

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// Timer is one time-out of one actor. The zero value is not set.
type Timer struct {
	current *Tick
	stop    func() bool
}

// Tick is the message of a timer that is due.
type Tick struct {
	mail.Private
	timer *Timer
	act   func()
}

// Set replaces the timer's time-out. After d, the actor gets a [Tick] that calls act.
func (t *Timer) Set(w *Deps, self *actor.PID, d time.Duration, act func()) {
	t.Stop()
	tick := &Tick{timer: t, act: act}
	t.current, t.stop = tick, w.Clock.AfterFunc(d, func() { w.Send(self, tick) })
}

// Stop cancels the time-out, even if its tick is in the mailbox already.
func (t *Timer) Stop() {
	if t.current != nil {
		t.stop()
		t.current, t.stop = nil, nil
	}
}

// Running reports whether a time-out is set.
func (t *Timer) Running() bool { return t.current != nil }

// Fire is called by the actor that receives the tick.
func (t *Tick) Fire() {
	if t.timer.current == t {
		t.timer.current, t.timer.stop = nil, nil
		t.act()
	}
}
