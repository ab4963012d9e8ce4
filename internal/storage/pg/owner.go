package pg

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// writer has one row if the writer $1 may write at all: a node's number, or NULL for any session.
	withWriter = `WITH writer (node) AS MATERIALIZED (
		SELECT num FROM live_nodes WHERE id = $1::text
		UNION ALL SELECT NULL FROM holder WHERE id = $1
		UNION ALL SELECT NULL WHERE $1 IS NULL)`
	mayWrite = ` EXISTS (SELECT FROM writer w WHERE w.node IS NULL OR w.node = s.node) `
	// An epoch is any uint64, and wraps round.
	nextEpoch = ` epoch = (s.epoch + 1) % 18446744073709551616 `

	selectStandings = withWriter + `
		SELECT s.epoch, s.last_seq, coalesce((SELECT id <> b.id FROM sessions WHERE name = b.name), false),
			CASE WHEN s.num IS NULL THEN EXISTS (SELECT FROM writer) ELSE` + mayWrite + `END
		FROM unnest($2::text[], $3::text[]) WITH ORDINALITY b (id, name, position)
		LEFT JOIN LATERAL (SELECT * FROM sessions WHERE id = b.id OFFSET 0) s ON true ORDER BY b.position`

	claimSession = withWriter + ` UPDATE sessions s SET` + nextEpoch + `WHERE id = $2 AND` + mayWrite + `RETURNING epoch, last_seq`
	// This is read apart from the claim: a client that stalled on a large checkpoint would keep the row locked.
	selectCheckpoint = `SELECT data FROM checkpoints WHERE session = (SELECT num FROM sessions WHERE id = $1 AND last_seq = $2)`

	// The locks come first so that the deletion sees the rows of an append, or an indexer, that it had to wait for.
	lockSession   = `SELECT FROM sessions WHERE id = $1 FOR UPDATE`
	lockSearched  = `SELECT FROM searched WHERE session = (SELECT num FROM sessions WHERE id = $1) FOR UPDATE`
	deleteSession = withWriter + `,
		gone AS (DELETE FROM sessions s WHERE id = $2 AND epoch = $3 AND` + mayWrite + `RETURNING num, name, identity),
		e AS (DELETE FROM events WHERE session = (SELECT num FROM gone)),
		k AS (DELETE FROM prompt_keys WHERE session = (SELECT num FROM gone)),
		c AS (DELETE FROM checkpoints WHERE session = (SELECT num FROM gone)),
		l AS (DELETE FROM labels WHERE name = (SELECT name FROM gone) RETURNING label),
		u AS (DELETE FROM unsearched WHERE session = (SELECT num FROM gone)),
		p AS (DELETE FROM searched WHERE session = (SELECT num FROM gone)),
		t AS (DELETE FROM texts WHERE session = (SELECT num FROM gone) RETURNING session, seq, time, words),
		w AS (DELETE FROM words WHERE ctid = ANY (ARRAY(
			SELECT (SELECT ctid FROM words w WHERE (w.word, w.time, w.session, w.seq) = (own, t.time, t.session, t.seq))
			FROM t, unnest(t.words) own))),
		a AS (INSERT INTO arrivals (kind, id, name, state, identity, old_identity)
			SELECT $4, $2, name, coalesce((SELECT get_byte(label, 0) FROM l WHERE length(label) = 1), 0), identity, identity FROM gone)
		SELECT EXISTS (SELECT FROM gone)`
)

// standing is the state of a session and its writer, read to explain why a write changed nothing.
type standing struct {
	// head is nil if there is no such session.
	head      *rows.Head
	nameTaken bool
	mayWrite  bool
}

func (v view) standings(ctx context.Context, ids, names []string) ([]standing, error) {
	return collect(ctx, v.pool, func(row pgx.CollectableRow) (s standing, err error) {
		var epoch, lastSeq *uint64
		if err = row.Scan(&epoch, &lastSeq, &s.nameTaken, &s.mayWrite); err == nil && epoch != nil {
			s.head = &rows.Head{Epoch: *epoch, LastSeq: *lastSeq}
		}
		return s, err
	}, selectStandings, v.writer, ids, names)
}

func (v view) fenced(id string) error {
	if v.placed {
		return fmt.Errorf("%w: session %q is not on this node, or the node's lease has run out", store.ErrFenced, id)
	}
	return fmt.Errorf("%w: another runtime took %s while this one was cut off from it; stop this one", store.ErrFenced, v.pool.where)
}

// refusal says why a claim or a deletion changed nothing. A claim has no epoch.
func (v view) refusal(ctx context.Context, id string, epoch *uint64) error {
	standings, err := v.standings(ctx, []string{asText(id)}, []string{""})
	if err != nil {
		return err
	}
	switch s := standings[0]; {
	case s.head != nil && s.mayWrite && epoch != nil && *epoch != s.head.Epoch:
		return s.head.Owned(id, *epoch)
	case s.head != nil && (v.placed || !s.mayWrite):
		return v.fenced(id)
	}
	return rows.NotFound(id)
}

// Claim implements [store.Store]. It leaves out a damaged checkpoint, as the log can replace it.
func (v view) Claim(ctx context.Context, id string) (store.Claim, error) {
	heads, err := collect(ctx, v.pool, pgx.RowToStructByPos[rows.Head], claimSession, v.writer, asText(id))
	if err != nil {
		return store.Claim{}, err
	}
	if len(heads) == 0 {
		return store.Claim{}, v.refusal(ctx, id, nil)
	}
	claim := store.Claim{Epoch: heads[0].Epoch, LastSeq: heads[0].LastSeq}
	sealed, err := collect(ctx, v.pool, pgx.RowTo[[]byte], selectCheckpoint, id, claim.LastSeq)
	if err != nil {
		return store.Claim{}, err
	}
	if len(sealed) > 0 {
		claim.Checkpoint, _ = rows.Unseal(id, sealed[0])
	}
	return claim, nil
}

// Delete implements [store.Store].
func (v view) Delete(ctx context.Context, id string, epoch uint64) error {
	var deleted bool
	err := v.pool.doLong(ctx, func(ctx context.Context, c *pgx.Conn) error {
		var batch pgx.Batch
		batch.Queue(lockSession, asText(id))
		batch.Queue(lockSearched, asText(id))
		batch.Queue(deleteSession, v.writer, asText(id), epoch, int16(messages.ChangeKind_CHANGE_KIND_DELETED)).
			QueryRow(func(row pgx.Row) error { return row.Scan(&deleted) })
		return c.SendBatch(ctx, &batch).Close()
	})
	if err != nil || deleted {
		signal(v.upkeep.changed)
		return err
	}
	return v.refusal(ctx, id, &epoch)
}
