// Package pg keeps sessions, and a cluster's leases and placements, in PostgreSQL.
//
// Each write is one statement, or a few short ones that are sent together, so a client that is
// paused or cut off holds no lock. Nodes are locked before sessions, and sessions in the order of
// their ids, so writers do not deadlock. All times are on the database's clock.
package pg

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/store"
)

// DB is a database. As a [store.Store] it may write any session; see [DB.On] and [OpenAlone].
type DB struct {
	view
	// leases serves Join and Renew alone, so that load cannot cost a node its lease.
	leases *pool
	// vacate gives up the hold of OpenAlone.
	vacate func()
	close  func()
}

// view is the store as one writer sees it.
type view struct {
	pool   *pool
	upkeep *upkeep
	// writer is the id of a node or of the holder. If it is nil, only epochs fence.
	writer *string
	placed bool
}

// Store is a store with every optional ability.
type Store interface {
	store.Store
	store.Indexer
	store.Feeder
	store.Searcher
	store.Keeper
	store.Drafter
}

var _ Store = (*DB)(nil)

// Open connects to the database, and makes or upgrades its tables. An upgrade fails with
// [ErrLocked] while a node has a lease or a runtime holds the database.
func Open(ctx context.Context, url string) (*DB, error) {
	return open(ctx, url, migrations())
}

func open(ctx context.Context, url string, steps []string) (*DB, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	config.AfterConnect = configure(len(steps))
	db := &DB{vacate: func() {}}
	if db.pool, err = newPool(config, config.MaxConns); err != nil {
		return nil, err
	}
	db.pool.putCommitsFirst()
	// With a single connection, one that hangs as it is made would hold up the next try.
	if db.leases, err = newPool(config, 3); err != nil {
		db.pool.close()
		return nil, err
	}
	db.upkeep = newUpkeep()
	db.close = sync.OnceFunc(func() {
		db.vacate()
		db.leases.close()
		db.pool.close()
		db.upkeep.loops.Wait()
	})
	if err = db.pool.explain(refusePooler(ctx, &config.ConnConfig.Config)); err == nil {
		err = db.migrate(ctx, steps)
	}
	if err != nil {
		db.close()
		return nil, err
	}
	db.upkeep.loops.Go(db.followFeed)
	db.upkeep.loops.Go(db.keepUp)
	return db, nil
}

// Close ends the calls in progress, and does not wait for a server that is silent.
func (db *DB) Close() error {
	db.close()
	return nil
}

// On returns the store as one node sees it. A session that it creates is placed on the node.
// Append, Claim and Delete fail with [store.ErrFenced] unless the node owns the session and its
// lease is live. A list of unfinished sessions has only the node's own.
func (db *DB) On(nodeID string) Store {
	return view{pool: db.pool, upkeep: db.upkeep, writer: &nodeID, placed: true}
}

// Count returns the number of sessions.
func (db *DB) Count(ctx context.Context) (count int, err error) {
	err = db.pool.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		return c.QueryRow(ctx, `SELECT count(*) FROM sessions`).Scan(&count)
	})
	return count, err
}

// Secret returns a random text that is the same for all who can use the database.
func (db *DB) Secret(ctx context.Context) (secret string, err error) {
	err = db.pool.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		// DO NOTHING would return no row.
		return c.QueryRow(ctx, `INSERT INTO secret AS s (secret) VALUES ($1)
			ON CONFLICT (one) DO UPDATE SET secret = s.secret RETURNING secret`, rand.Text()).Scan(&secret)
	})
	return secret, err
}
