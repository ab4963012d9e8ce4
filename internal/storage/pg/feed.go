package pg

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Numbers that are drawn in a commit become visible out of order, so a reader who went by them would
// skip some, and to draw them under a lock would have all commits wait for each other. So a commit only
// leaves its changes in the table arrivals. Whoever reads the feed first numbers those that it can see,
// under a lock that no commit takes. The numbers have no gaps, and become visible in order.
const (
	// numberArrivals keeps the last $1 changes. It writes and locks nothing if none has arrived.
	numberArrivals = `WITH
		locked AS MATERIALIZED (SELECT newest FROM feed WHERE EXISTS (SELECT FROM arrivals) FOR UPDATE),
		moved AS (DELETE FROM arrivals WHERE EXISTS (SELECT FROM locked) RETURNING *),
		ends AS MATERIALIZED (SELECT newest AS was, newest + (SELECT count(*) FROM moved) AS newest FROM locked),
		put AS (INSERT INTO changes SELECT * FROM (
				SELECT (SELECT was FROM ends) + row_number() OVER (ORDER BY num) AS num, kind, id, name, state, identity, old_identity FROM moved
			) c WHERE num > (SELECT newest FROM ends) - $1),
		trimmed AS (DELETE FROM changes WHERE num > (SELECT was FROM ends) - $1 AND num <= (SELECT newest FROM ends) - $1),
		advanced AS (UPDATE feed SET newest = (SELECT newest FROM ends) WHERE (SELECT newest > was FROM ends))
		SELECT id, coalesce((SELECT newest FROM ends), newest) FROM feed`

	selectChanges = `SELECT c.num, c.kind, c.state, c.old_identity,
			c.id, c.name, coalesce(s.last_seq, 0), s.update_seconds, coalesce(s.update_nanos, 0), c.identity, coalesce(s.info, c.identity),
			coalesce(n.id, ''), coalesce(n.name, '')
		FROM changes c LEFT JOIN LATERAL (SELECT * FROM sessions WHERE id = c.id OFFSET 0) s ON true` + joinOwner +
		`WHERE c.num > $1 ORDER BY c.num LIMIT nullif($2::bigint, 0)`
)

// keptChanges is how far back a cursor may be.
const keptChanges = 100_000

// feedEnd is the number of the newest change. The id tells this store's cursors from another's.
type feedEnd struct {
	ID     string
	Newest int64
}

func (e feedEnd) cursor(num int64) string { return e.ID + "." + strconv.FormatInt(num, 10) }

// number gives each change that was committed before the call its place in the feed.
func (v view) number(ctx context.Context) (end feedEnd, err error) {
	err = v.pool.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		return c.QueryRow(ctx, numberArrivals, v.upkeep.kept.Load()).Scan(&end.ID, &end.Newest)
	})
	return end, err
}

// Cursor implements [store.Feeder].
func (v view) Cursor(ctx context.Context) (string, error) {
	end, err := v.number(ctx)
	if err != nil {
		return "", err
	}
	return end.cursor(end.Newest), nil
}

// Changes implements [store.Feeder].
func (v view) Changes(ctx context.Context, cursor string, limit int) ([]store.Change, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.pool.alive, cancel)()
	for {
		end, err := v.number(ctx)
		if err != nil {
			return nil, err
		}
		after, err := strconv.ParseInt(strings.TrimPrefix(cursor, end.ID+"."), 10, 64)
		switch {
		case err != nil, cursor != end.cursor(after), after < 0, after > end.Newest:
			return nil, fmt.Errorf("%w: it is not from this store", store.ErrCursor)
		case after < end.Newest:
			return v.changes(ctx, end, after, limit)
		}
		if err := v.upkeep.horizon.await(ctx, after, func() { signal(v.upkeep.changed) }); v.pool.alive.Err() != nil {
			return nil, v.pool.explain(errClosed)
		} else if err != nil {
			return nil, err
		}
	}
}

func (v view) changes(ctx context.Context, end feedEnd, after int64, limit int) ([]store.Change, error) {
	changes, err := collect(ctx, v.pool, func(row pgx.CollectableRow) (change store.Change, _ error) {
		var (
			num         int64
			state       messages.SessionState
			oldIdentity []byte
		)
		l, err := scanAfter(row, &num, (*int32)(&change.Kind), (*int32)(&state), &oldIdentity)
		if err != nil {
			return change, err
		}
		change.Cursor, change.Session, l.info.State = end.cursor(num), l.info, state
		if oldIdentity != nil {
			change.OldLabels = rows.Entry{Session: l.info.GetId(), SealedIdentity: oldIdentity}.Decode().GetLabels()
		}
		return change, nil
	}, selectChanges, after, max(limit, 0))
	if err == nil && (len(changes) == 0 || changes[0].Cursor != end.cursor(after+1)) {
		return nil, fmt.Errorf("%w: only the last %d changes are kept", store.ErrCursor, v.upkeep.kept.Load())
	}
	return changes, err
}
