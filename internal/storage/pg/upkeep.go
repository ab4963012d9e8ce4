package pg

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
)

const (
	// gatherFor lets a reply grow before it is indexed again.
	gatherFor = time.Second
	// sweepEvery is how soon the work that another process has left is taken up.
	sweepEvery = 10 * time.Second
	// catchUpLimit is how long a search waits for the index before it uses what there is.
	catchUpLimit = time.Second
)

// upkeep is how a database's calls reach the two loops that do what is kept off the commit's path.
// The work itself is in the tables, so any process may finish it.
type upkeep struct {
	loops   sync.WaitGroup
	horizon horizon
	// kept is how many changes the feed keeps.
	kept atomic.Int64
	// changed wakes followFeed. spoken wakes keepUp, and so does a channel on passes, which gets the result.
	changed, spoken chan struct{}
	passes          chan chan<- error
}

func newUpkeep() *upkeep {
	u := &upkeep{changed: make(chan struct{}, 1), spoken: make(chan struct{}, 1), passes: make(chan chan<- error)}
	u.kept.Store(keptChanges)
	return u
}

// note is told of each batch that was committed.
func (u *upkeep) note(w *rows.Write) {
	if w.Info != nil {
		signal(u.changed)
	}
	if w.Spoken {
		signal(u.spoken)
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// catchUp returns once all that was committed before the call is in the search index, or after a time.
func (u *upkeep) catchUp(ctx context.Context, limit time.Duration) error {
	late, done := time.After(limit), make(chan error, 1)
	for passes := u.passes; ; {
		select {
		case passes <- done:
			passes = nil
		case err := <-done:
			return err
		case <-late:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// keepUp indexes what was said, numbers the changes that nobody reads, and discards abandoned drafts.
// What fails is tried again, and a search gets the error.
func (db *DB) keepUp() {
	u, alive := db.upkeep, db.pool.alive
	for due, spoken := time.After(gatherFor), u.spoken; ; {
		select {
		case <-spoken:
			due, spoken = time.After(gatherFor), nil
		case done := <-u.passes:
			done <- db.indexAll(alive)
		case <-due:
			due, spoken = time.After(sweepEvery), u.spoken
			if _, err := db.number(alive); err == nil {
				_ = db.Discard(alive, "")
				_ = db.indexAll(alive)
			}
		case <-alive.Done():
			return
		}
	}
}
