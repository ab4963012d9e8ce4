package pg

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// A runtime that is not in a cluster is the database's holder. Its row in the table of that name
// lets it write, and outlasts a restart of the server. Its advisory lock shows that it lives, and
// ends with its process. It is evicted only if it has not taken the lock again within holdGrace.
const (
	holdGrace = 2 * time.Second
	holdRetry = 100 * time.Millisecond

	insertHolder = `INSERT INTO holder (id) SELECT $1 WHERE NOT EXISTS (SELECT FROM nodes) ON CONFLICT DO NOTHING`
	evictHolder  = `DELETE FROM holder WHERE id = $1 AND pg_try_advisory_xact_lock($2)`
)

var errHeld = fmt.Errorf("%w by another runtime; stop that one, use another database, or run both as a cluster", ErrLocked)

// OpenAlone is Open for a runtime that is not in a cluster. It fails with [ErrLocked] while another
// such runtime or a cluster has the database, and keeps both out until it is closed.
func OpenAlone(ctx context.Context, url string) (*DB, error) {
	db, err := Open(ctx, url)
	if err != nil {
		return nil, err
	}
	if err := db.hold(ctx); err != nil {
		db.close()
		return nil, err
	}
	return db, nil
}

func (db *DB) hold(ctx context.Context) error {
	if err := db.evictDeadHolder(ctx); err != nil {
		return err
	}
	id := rand.Text()
	var held bool
	var nodes []string
	err := db.pool.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		var batch pgx.Batch
		batch.Queue(lockForEntry, lockEntry)
		batch.Queue(removeExpired)
		batch.Queue(insertHolder, id)
		batch.Queue(`SELECT EXISTS (SELECT FROM holder WHERE id = $1), ARRAY(SELECT name FROM nodes ORDER BY name)`, id).
			QueryRow(func(row pgx.Row) error { return row.Scan(&held, &nodes) })
		return c.SendBatch(ctx, &batch).Close()
	})
	switch {
	case err != nil:
		return err
	case len(nodes) > 0:
		return db.pool.explain(fmt.Errorf("%w by a cluster (%s); join it, or stop its nodes and let their leases run out",
			ErrLocked, strings.Join(nodes, ", ")))
	case !held:
		return db.pool.explain(errHeld)
	}

	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for db.keepHold(keeping, id) && pause(keeping, holdRetry) == nil {
			continue
		}
	}()
	db.writer, db.vacate = &id, func() {
		// If this fails, the next runtime only starts later.
		ctx, cancel := context.WithTimeout(keeping, holdGrace)
		defer cancel()
		_, _ = db.pool.exec(ctx, `DELETE FROM holder WHERE id = $1`, id)
		stop()
		<-done
	}
	return nil
}

// keepHold has the lock for as long as one connection lasts. It returns false after an eviction.
func (db *DB) keepHold(ctx context.Context, id string) (stillHolder bool) {
	pooled, err := db.leases.conns.Acquire(ctx)
	if err != nil {
		return true
	}
	c := pooled.Hijack()
	defer func() { _ = c.Close(ctx) }()
	// An operator's limit on idle sessions would end this one.
	if _, err := c.Exec(ctx, `SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'`); err != nil {
		return true
	}
	if _, err := c.Exec(ctx, `SELECT pg_advisory_lock($1)`, lockHolder); err != nil {
		return true
	}
	if err := c.QueryRow(ctx, `SELECT EXISTS (SELECT FROM holder WHERE id = $1)`, id).Scan(&stillHolder); err != nil {
		return true
	}
	if stillHolder {
		// No notification is ever sent: this waits for the connection's end.
		_, _ = c.WaitForNotification(ctx)
	}
	return stillHolder
}

func (db *DB) evictDeadHolder(ctx context.Context) error {
	holders, err := collect(ctx, db.leases, pgx.RowTo[string], `SELECT id FROM holder`)
	if err != nil || len(holders) == 0 {
		return err
	}
	if err := pause(ctx, holdGrace); err != nil {
		return db.pool.explain(fmt.Errorf("%w: %w", errHeld, err))
	}
	_, err = db.leases.exec(ctx, evictHolder, holders[0], lockHolder)
	return err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
