package daemon

import (
	"sync"
	"time"
)

// callCounter counts calls, so that the server never closes as idle on one that it has let in.
type callCounter struct {
	mu      sync.Mutex
	shut    bool
	active  int
	entered uint64
	used    time.Time
}

func newCallCounter() *callCounter { return &callCounter{used: time.Now()} }

// enter reports whether a call may begin. If so, leave must follow.
func (c *callCounter) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shut {
		return false
	}
	c.active++
	c.entered++
	return true
}

func (c *callCounter) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active--
	c.used = time.Now()
}

// unused reports whether no call has come yet.
func (c *callCounter) unused() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entered == 0
}

func (c *callCounter) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shut = true
}

// closeIfIdle refuses all later calls if there has been neither a call nor work for the given time.
// It reports whether they are refused.
func (c *callCounter) closeIfIdle(quiet time.Duration, busy func() bool) bool {
	c.mu.Lock()
	active, entered := c.active, c.entered
	c.mu.Unlock()

	// A call that comes in while busy runs may start work that busy does not see.
	working := active > 0 || busy()

	c.mu.Lock()
	defer c.mu.Unlock()
	if working || c.entered != entered {
		c.used = time.Now()
	} else if time.Since(c.used) >= quiet {
		c.shut = true
	}
	return c.shut
}
