package daemon

import (
	"sync"
	"time"
)

// gate counts calls, so that the server never closes as idle on one that it has let in.
type gate struct {
	mu      sync.Mutex
	shut    bool
	active  int
	entered uint64
	used    time.Time
}

func newGate() *gate { return &gate{used: time.Now()} }

// enter reports whether a call may begin. If so, leave must follow.
func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shut {
		return false
	}
	g.active++
	g.entered++
	return true
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.active--
	g.used = time.Now()
}

// unused reports whether no call has come yet.
func (g *gate) unused() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.entered == 0
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = true
}

// closeIfIdle closes the gate if there has been neither a call nor work for the given time.
// It reports whether the gate is closed.
func (g *gate) closeIfIdle(quiet time.Duration, busy func() bool) bool {
	g.mu.Lock()
	active, entered := g.active, g.entered
	g.mu.Unlock()

	// A call that overlaps this question may leave work that the answer misses.
	working := active > 0 || busy()

	g.mu.Lock()
	defer g.mu.Unlock()
	if working || g.entered != entered {
		g.used = time.Now()
	} else if time.Since(g.used) >= quiet {
		g.shut = true
	}
	return g.shut
}
