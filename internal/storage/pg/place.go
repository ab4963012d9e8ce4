package pg

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
)

// Load is what a node owns.
type Load struct{ Sessions, Unfinished int }

const (
	// An owner counts until its row is gone, for till then a renewal may be about to commit.
	// The lock on the session comes in a statement before this, so that this one sees the row of
	// an owner that joined while it waited.
	placeSession = `UPDATE sessions s SET node = n.num,` + nextEpoch + `FROM live_nodes n
		WHERE s.id = $1 AND n.id = $2 AND NOT EXISTS (SELECT FROM nodes WHERE num = s.node)`
	selectOwner    = `SELECT coalesce((SELECT id FROM live_nodes WHERE num = s.node), '') FROM sessions s WHERE id = $1`
	releaseSession = `UPDATE sessions s SET node = NULL,` + nextEpoch + `WHERE id = $1 AND coalesce(node, 0) = (SELECT num FROM nodes WHERE id = $2)`
	selectLoads    = `SELECT n.id, (SELECT count(*) FROM (SELECT FROM sessions WHERE node = n.num LIMIT nullif($1::bigint, 0)) s),
		(SELECT count(*) FROM sessions WHERE node = n.num AND unfinished) FROM live_nodes n`
	selectHeads = `SELECT s.id, s.num, s.last_seq, coalesce(n.name, '') FROM sessions s` + joinOwner + `WHERE s.id = ANY ($1)`

	removeExpiredOwner = `DELETE FROM nodes WHERE num = (SELECT node FROM sessions WHERE id = $1) AND expires <= clock_timestamp()`
)

// Place gives a session to a node and moves its epoch on, if the node's lease is live and the
// session has no live owner. It returns the id of whoever owns the session now, or "".
func (db *DB) Place(ctx context.Context, session, nodeID string) (owner string, err error) {
	id := asText(session)
	err = db.pool.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		if _, err := c.Exec(ctx, removeExpiredOwner, id); err != nil {
			return err
		}
		var batch pgx.Batch
		var owners []string
		batch.Queue(lockSession, id)
		batch.Queue(placeSession, id, nodeID)
		batch.Queue(selectOwner, id).Query(func(result pgx.Rows) (err error) {
			owners, err = pgx.CollectRows(result, pgx.RowTo[string])
			return err
		})
		if err := c.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		if len(owners) == 0 {
			return rows.NotFound(session)
		}
		owner = owners[0]
		return nil
	})
	return owner, err
}

// Release leaves a session with no owner and moves its epoch on, if this node owns it.
func (db *DB) Release(ctx context.Context, session, nodeID string) error {
	_, err := db.pool.exec(ctx, releaseSession, asText(session), nodeID)
	return err
}

// Loads returns the load of each node whose lease is live, by its id. Its Sessions are counted up to a limit, unless that is zero.
func (db *DB) Loads(ctx context.Context, limit int) (map[string]Load, error) {
	type nodeLoad struct {
		ID string
		Load
	}
	list, err := collect(ctx, db.pool, pgx.RowToStructByPos[nodeLoad], selectLoads, limit)
	if err != nil {
		return nil, err
	}
	loads := make(map[string]Load, len(list))
	for _, l := range list {
		loads[l.ID] = l.Load
	}
	return loads, nil
}

// Head is where a session's log ends, and who extends it.
type Head struct {
	// Num differs if a session is made again with the same id.
	Num     int64
	LastSeq uint64
	// Node is the name of its live owner, or empty.
	Node string
}

// Heads returns the head of each of these sessions that exists.
func (db *DB) Heads(ctx context.Context, ids []string) (map[string]Head, error) {
	type sessionHead struct {
		ID string
		Head
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = asText(id)
	}
	list, err := collect(ctx, db.pool, pgx.RowToStructByPos[sessionHead], selectHeads, texts)
	if err != nil {
		return nil, err
	}
	heads := make(map[string]Head, len(list))
	for _, h := range list {
		heads[h.ID] = h.Head
	}
	return heads, nil
}
