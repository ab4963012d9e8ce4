package testkit

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
)

// Hold keeps one call from returning until it is released. Like a real call, a held one
// gives up when its context is cancelled or its agent ends. The end of the test releases it.
type Hold struct {
	t                         testing.TB
	what                      string
	reached, cancelled, free  chan struct{}
	release                   func()
	ignoreCancel, ignoreClose atomic.Bool
}

func newHold(t testing.TB, what string) *Hold {
	h := &Hold{t: t, what: what, reached: make(chan struct{}), cancelled: make(chan struct{}), free: make(chan struct{})}
	h.release = sync.OnceFunc(func() { close(h.free) })
	return h
}

// IgnoreCancel makes the call go on when its context is cancelled, as a hung agent's does.
func (h *Hold) IgnoreCancel() *Hold {
	h.ignoreCancel.Store(true)
	return h
}

// IgnoreClose makes the call outlast its agent too, so that its result can arrive when nobody wants it.
func (h *Hold) IgnoreClose() *Hold {
	h.ignoreClose.Store(true)
	return h.IgnoreCancel()
}

// Reached waits until the call has been made, and is held.
func (h *Hold) Reached() {
	h.t.Helper()
	await(h.t, h.reached, func() string { return h.what })
}

// Cancelled waits until the held call's context is cancelled, or its agent has ended.
func (h *Hold) Cancelled() {
	h.t.Helper()
	await(h.t, h.cancelled, func() string { return h.what + " to be cancelled" })
}

// Release lets the call go on. It may be called more than once, and before the call is made.
func (h *Hold) Release() { h.release() }

// wait reports whether the call was released, and did not give up.
func (h *Hold) wait(ctx context.Context, gone <-chan struct{}) bool {
	close(h.reached)
	cancel := sync.OnceFunc(func() { close(h.cancelled) })
	for done := ctx.Done(); ; {
		select {
		case <-h.free:
			return true
		case <-h.t.Context().Done():
			return false
		case <-done:
			cancel()
			if done = nil; !h.ignoreCancel.Load() {
				return false
			}
		case <-gone:
			cancel()
			if gone = nil; !h.ignoreClose.Load() {
				return false
			}
		}
	}
}
