package pg

import (
	"context"
	"sync"
	"time"
)

// How often the end of the feed is read while anyone waits: often while it grows, and less so while it does not.
// PostgreSQL's NOTIFY would be quicker, but has every commit that sends one wait for the others.
const (
	feedBusy  = 5 * time.Millisecond
	feedQuiet = 200 * time.Millisecond
)

// horizon lets any number of callers wait for the feed's next change, at the cost of one. The zero value is ready.
type horizon struct {
	mu      sync.Mutex
	waiters map[*waiter]bool
}

type waiter struct {
	after int64
	woken chan error
}

// await returns once there may be a change after a number, or with why that cannot be told. It calls joined when it is counted.
func (h *horizon) await(ctx context.Context, after int64, joined func()) error {
	w := &waiter{after, make(chan error, 1)}
	h.mu.Lock()
	if h.waiters == nil {
		h.waiters = map[*waiter]bool{}
	}
	h.waiters[w] = true
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.waiters, w)
	}()
	joined()
	select {
	case err := <-w.woken:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (h *horizon) awaited() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.waiters) > 0
}

// reach wakes those for whom the newest change is not the last that they have seen, or all for an error.
func (h *horizon) reach(newest int64, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.waiters {
		if err != nil || newest != w.after {
			w.woken <- err
			delete(h.waiters, w)
		}
	}
}

// followFeed asks nothing of the database while nobody waits. A commit of this process wakes it at once.
func (db *DB) followFeed() {
	u, alive := db.upkeep, db.pool.alive
	for wait := feedBusy; alive.Err() == nil; wait = min(2*wait, feedQuiet) {
		var again <-chan time.Time
		if u.horizon.awaited() {
			end, err := db.number(alive)
			u.horizon.reach(end.Newest, err)
			again = time.After(wait)
		}
		select {
		case <-again:
		case <-u.changed:
			wait = feedBusy / 2
		case <-alive.Done():
		}
	}
}
