package pg

import (
	"context"
	"fmt"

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
	selectLoads    = `SELECT n.id, l.* FROM live_nodes n,
		LATERAL (SELECT count(*), count(*) FILTER (WHERE unfinished) FROM sessions WHERE node = n.num) l`
)

var removeExpiredOwner = fmt.Sprintf(remove, `num = (SELECT node FROM sessions WHERE id = $1) AND expires <= clock_timestamp()`, nextEpoch)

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

// Loads returns the load of each node whose lease is live, by its id.
func (db *DB) Loads(ctx context.Context) (map[string]Load, error) {
	type nodeLoad struct {
		ID string
		Load
	}
	list, err := collect(ctx, db.pool, pgx.RowToStructByPos[nodeLoad], selectLoads)
	if err != nil {
		return nil, err
	}
	loads := make(map[string]Load, len(list))
	for _, l := range list {
		loads[l.ID] = l.Load
	}
	return loads, nil
}
