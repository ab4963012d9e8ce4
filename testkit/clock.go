package testkit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

// Clock is an [agentruntime.Clock] that stands still until it is advanced.
type Clock struct {
	t testing.TB

	mu      sync.Mutex
	now     time.Time
	timers  []*timer // by due time, then in the order in which they were armed
	skip    time.Duration
	waiters []timerWaiter
}

type timer struct {
	length time.Duration
	due    time.Time
	f      func()
}

type timerWaiter struct {
	wants func(*timer) bool
	armed context.CancelFunc
}

// NewClock returns a clock that shows the start of the year 2030.
func NewClock(t testing.TB) *Clock {
	return &Clock{t: t, now: time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)}
}

// Now implements [agentruntime.Clock].
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// AfterFunc implements [agentruntime.Clock].
func (c *Clock) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	armed := &timer{length: d, due: c.now.Add(d), f: f}
	c.timers = append(c.timers, armed)
	slices.SortStableFunc(c.timers, func(a, b *timer) int { return a.due.Compare(b.due) })
	for _, waiter := range c.waiters {
		if waiter.wants(armed) {
			waiter.armed()
		}
	}
	if d <= c.skip {
		// The caller may hold a lock that f takes.
		go c.advanceTo(armed.due)
	}
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		at := slices.Index(c.timers, armed)
		if at >= 0 {
			c.timers = slices.Delete(c.timers, at, at+1)
		}
		return at >= 0
	}
}

// Advance moves the time on, and fires the timers that fall due, in order. Actors arm
// their timers in their own time, so wait for the one that matters with [Clock.WaitTimer].
func (c *Clock) Advance(d time.Duration) { c.advanceTo(c.Now().Add(d)) }

// WaitTimer waits until a timer that was armed for exactly d is running.
func (c *Clock) WaitTimer(d time.Duration) {
	c.t.Helper()
	c.waitFor(fmt.Sprintf("a timer of %v", d), func(t *timer) bool { return t.length == d })
}

// AdvanceTo waits until a timer that is due at exactly this time is running, and moves the time there.
// It suits a wait that outlives a host, whose timer is armed again for the time that is left.
func (c *Clock) AdvanceTo(due time.Time) {
	c.t.Helper()
	c.waitFor(fmt.Sprintf("a timer that is due at %v, in %v", due, due.Sub(c.Now())), func(t *timer) bool { return t.due.Equal(due) })
	c.advanceTo(due)
}

func (c *Clock) waitFor(what string, wants func(*timer) bool) {
	c.t.Helper()
	ctx, armed := context.WithCancel(context.Background())
	defer armed()
	c.mu.Lock()
	if slices.ContainsFunc(c.timers, wants) {
		armed()
	} else {
		c.waiters = append(c.waiters, timerWaiter{wants, armed})
	}
	c.mu.Unlock()
	await(c.t, ctx.Done(), func() string { return fmt.Sprintf("%s; those running are %v", what, c.lengths()) })
}

// SkipWaits makes the time jump whenever a timer of at most d is armed from now on,
// so that back-offs pass at once. Zero turns that off.
func (c *Clock) SkipWaits(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skip = d
}

func (c *Clock) advanceTo(end time.Time) {
	for next := c.pop(end); next != nil; next = c.pop(end) {
		next.f()
	}
}

// pop moves the time to the first timer that is due by end and takes it, or else moves it to end.
func (c *Clock) pop(end time.Time) (next *timer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.timers) > 0 && !c.timers[0].due.After(end) {
		next, c.timers = c.timers[0], c.timers[1:]
		end = next.due
	}
	if end.After(c.now) {
		c.now = end
	}
	return next
}

func (c *Clock) lengths() (lengths []time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.timers {
		lengths = append(lengths, t.length)
	}
	return lengths
}
