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

// Tick is what an actor gets when one of its timers is due.
type Tick struct {
	mail.Private
	timer   *Timer
	message any
}

// Set replaces the timer's time-out. After a while, the actor gets a [Tick] that holds the message.
func (t *Timer) Set(d *Deps, self *actor.PID, after time.Duration, message any) {
	t.Stop()
	tick := &Tick{timer: t, message: message}
	t.current, t.stop = tick, d.Clock.AfterFunc(after, func() { d.Send(self, tick) })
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

// Take returns the timer's message, or nil if the timer has been stopped or set again since.
func (t *Tick) Take() any {
	if t.timer.current != t {
		return nil
	}
	t.timer.current, t.timer.stop = nil, nil
	return t.message
}
