package sqlite

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A round waits until no work has come for gathering, but no longer than patience. So it
	// takes a reply once, when that is whole, and stays out of the way of a burst.
	gathering = 250 * time.Millisecond
	patience  = 3 * time.Second
	retrying  = 30 * time.Second
	// idling is the time between rounds that nobody asked for, in which old changes leave the feed.
	idling = time.Hour
	// While work is still coming, a round works for a stint and then stands back for a breather.
	stint    = 500 * time.Microsecond
	breather = 2 * time.Millisecond
)

// chore is work that the store does in the background, a round at a time. Between rounds it has no goroutine.
// What is left to do must be in the database, so that a round can be cut short or lost in a crash.
type chore struct {
	what  string
	round func(context.Context) error
	// longestRest bounds the rest after a round, which is otherwise four times as long as the round took.
	// A round that took breathers has rested already, and waits only for work to gather.
	longestRest time.Duration
	// turn is held during a round, and guards resumed, which is when its last breather ended.
	turn    chan struct{}
	resumed time.Time
	// awaited counts the callers that wait for a round.
	awaited atomic.Int32
	// breathed says that a round has rested as it went.
	breathed atomic.Bool
	ctx      context.Context
	cancel   context.CancelFunc

	mu    sync.Mutex
	timer *time.Timer
	// wanted says that there is work which no round has begun. busy says that a round is coming or under way.
	wanted, busy bool
	// oldest is when the first of that work came, and newest is the last wake or stir.
	oldest, newest time.Time
}

func newChore(what string, longestRest time.Duration, round func(context.Context) error) *chore {
	c := &chore{what: what, round: round, longestRest: longestRest, turn: make(chan struct{}, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// wake asks for a round soon.
func (c *chore) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newest = time.Now(); !c.wanted {
		c.wanted, c.oldest = true, c.newest
	}
	if !c.busy {
		c.busy = true
		c.schedule(gathering)
	}
}

// stir says that the sessions are at work, though they have left none for the chore. A round stands back all the same.
func (c *chore) stir() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.newest = time.Now()
}

func (c *chore) schedule(wait time.Duration) {
	if c.timer != nil {
		c.timer.Stop()
	}
	if c.ctx.Err() == nil {
		c.timer = time.AfterFunc(wait, c.background)
	}
}

// begin reports whether a round is due, and otherwise puts it off.
func (c *chore) begin() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if wait := min(gathering-time.Since(c.newest), patience-time.Since(c.oldest)); wait > 0 {
		c.schedule(wait)
		return false
	}
	c.wanted, c.busy = false, true
	return true
}

func (c *chore) background() {
	if !c.begin() {
		return
	}
	start := time.Now()
	err := c.takeTurn(c.ctx)
	rest := min(max(4*time.Since(start), gathering), c.longestRest)
	if c.breathed.Swap(false) {
		rest = gathering
	}
	if err != nil && c.ctx.Err() == nil {
		slog.Warn("the store could not "+c.what+", and will try again", "error", err)
		rest = retrying
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy = c.wanted || err != nil; !c.busy {
		rest = idling
	}
	c.schedule(rest)
}

// run does a round now, after any that is under way.
func (c *chore) run(ctx context.Context) error {
	c.awaited.Add(1)
	defer c.awaited.Add(-1)
	return c.takeTurn(ctx)
}

// breathe is for a round to call often. It leaves the core to the sessions, unless they are idle or somebody waits for the round.
func (c *chore) breathe() {
	if time.Since(c.resumed) < stint {
		return
	}
	c.mu.Lock()
	busy := time.Since(c.newest) < gathering
	c.mu.Unlock()
	if busy && c.awaited.Load() == 0 && c.ctx.Err() == nil {
		c.breathed.Store(true)
		time.Sleep(breather)
	}
	c.resumed = time.Now()
}

func (c *chore) takeTurn(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		return c.round(ctx)
	case <-c.ctx.Done():
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stop ends the round that is under way, allows no other, and reports whether work may be left.
func (c *chore) stop() (unfinished bool) {
	c.cancel()
	c.turn <- struct{}{}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer != nil {
		c.timer.Stop()
	}
	return c.busy
}
