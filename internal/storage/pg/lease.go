package pg

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// Node is one incarnation of a cluster's member.
type Node struct {
	ID, Name string
	Draining bool
	// Offer is opaque to the database.
	Offer     []byte
	Joined    time.Time
	LeaseLeft time.Duration
}

const (
	lockForEntry = `SELECT pg_advisory_xact_lock($1)`
	insertNode   = `INSERT INTO nodes (id, name, joined, expires, draining, offer)
		SELECT $1, $2, clock_timestamp(), clock_timestamp() + $3::interval, false, $4
		WHERE NOT EXISTS (SELECT FROM holder) ON CONFLICT DO NOTHING`
	// The row is locked before the clock is read, as a wait for the lock could outlast the lease.
	renewNode = `WITH locked AS MATERIALIZED (SELECT num, expires FROM nodes WHERE id = $1 FOR NO KEY UPDATE)
		UPDATE nodes n SET expires = greatest(n.expires, clock_timestamp() + $2::interval), offer = $3, draining = $4
		FROM locked WHERE n.num = locked.num AND locked.expires > clock_timestamp()`
	selectNodes = `SELECT id, name, draining, offer, joined, greatest(expires - clock_timestamp(), '0') FROM live_nodes ORDER BY name`

	// These wait for a renewal in flight, so a lease is either renewed or ended, and never both. They touch no session:
	// one whose node has no row has no owner, and its epoch moves on when it gets the next.
	removeNode    = `DELETE FROM nodes WHERE id = $1`
	removeExpired = `DELETE FROM nodes WHERE num = ANY (ARRAY(SELECT num FROM nodes WHERE expires <= clock_timestamp() ORDER BY num FOR UPDATE))`
)

// Join gives a node a lease, after it has done what Expire does. To repeat it for an id renews that
// lease. It fails with [ErrNameInUse], or with [ErrLocked] while a single runtime has the database.
// If such a runtime was killed, it first takes two seconds to make sure.
func (db *DB) Join(ctx context.Context, id, name string, lease time.Duration, offer []byte) error {
	if err := db.evictDeadHolder(ctx); err != nil {
		return err
	}
	var joined, held bool
	err := db.leases.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		var batch pgx.Batch
		batch.Queue(lockForEntry, lockEntry)
		batch.Queue(removeExpired)
		batch.Queue(renewNode, id, lease, offer, false)
		batch.Queue(insertNode, id, name, lease, offer)
		batch.Queue(`SELECT EXISTS (SELECT FROM nodes WHERE id = $1 AND name = $2), EXISTS (SELECT FROM holder)`, id, name).
			QueryRow(func(row pgx.Row) error { return row.Scan(&joined, &held) })
		return c.SendBatch(ctx, &batch).Close()
	})
	switch {
	case err != nil, joined:
		return err
	case held:
		return db.pool.explain(errHeld)
	}
	return fmt.Errorf("%w: %s", ErrNameInUse, name)
}

// Renew makes a node's lease last for this long from now, or fails with [ErrLeaseLost].
func (db *DB) Renew(ctx context.Context, id string, lease time.Duration, offer []byte, draining bool) error {
	renewed, err := db.leases.exec(ctx, renewNode, id, lease, offer, draining)
	if err == nil && renewed == 0 {
		return ErrLeaseLost
	}
	return err
}

// Leave removes a node, if it is there, which leaves its sessions with no owner.
func (db *DB) Leave(ctx context.Context, id string) error {
	_, err := db.pool.exec(ctx, removeNode, id)
	return err
}

// Expire does what Leave does for each node whose lease has run out, and returns how many there were.
func (db *DB) Expire(ctx context.Context) (int, error) {
	count, err := db.pool.exec(ctx, removeExpired)
	return int(count), err
}

// Nodes returns the nodes whose leases are live, by name.
func (db *DB) Nodes(ctx context.Context) ([]Node, error) {
	return collect(ctx, db.pool, pgx.RowToStructByPos[Node], selectNodes)
}
