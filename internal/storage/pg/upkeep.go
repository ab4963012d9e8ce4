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
	// written has the id of each session that this process has stored text for, until a pass indexes it.
	written sync.Map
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
		u.written.Store(w.Session, nil)
		signal(u.spoken)
	}
}

// takeWritten returns which sessions a pass is to index. Unless it wants all, those are this process's own,
// or each node of a cluster would index every session of the others too.
func (u *upkeep) takeWritten(all bool) func(session string) bool {
	own := map[any]bool{}
	for session := range u.written.Range {
		u.written.Delete(session)
		own[session] = true
	}
	return func(session string) bool { return all || own[session] }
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
	var swept time.Time
	for due, spoken := time.After(gatherFor), u.spoken; ; {
		select {
		case <-spoken:
			due, spoken = time.After(gatherFor), nil
		case done := <-u.passes:
			done <- db.indexAll(alive, u.takeWritten(true))
		case <-due:
			due, spoken = time.After(sweepEvery), u.spoken
			sweep := time.Since(swept) >= sweepEvery
			if sweep {
				swept = time.Now()
			}
			if _, err := db.number(alive); err == nil {
				_ = db.Discard(alive, "")
				_ = db.indexAll(alive, u.takeWritten(sweep))
			}
		case <-alive.Done():
			return
		}
	}
}
