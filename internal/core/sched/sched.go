// Package sched is the one way in which actors do slow work and wait, so that a
// simulation can put every task, timer and delivery in an order of its choosing.
package sched

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Clock tells the time and runs timers.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f, which does not block, once d has passed.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// Executor runs tasks that may block, and the actors' mailboxes.
type Executor interface {
	actor.Dispatcher
	Go(task func())
	// Step says that the task or mailbox which calls it will soon end or call it again, and waits for nothing meanwhile.
	Step()
}

// RealClock is the system's clock.
type RealClock struct{}

// Now implements [Clock].
func (RealClock) Now() time.Time { return time.Now() }

// AfterFunc implements [Clock].
func (RealClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }
