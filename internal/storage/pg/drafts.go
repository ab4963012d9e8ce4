package pg

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
)

// Each statement is safe to repeat. Whoever writes or deletes a draft's rows holds its row in drafts.
const (
	// draftExpiry is for a draft whose writer lives on, but could not reach the database to discard it.
	draftExpiry = `clock_timestamp() + interval '10 minutes'`

	beginDraft = withWriter + ` INSERT INTO drafts (id, session, writer, last_seq, expires)
		SELECT $2, nextval('session_nums'), $1, 0, ` + draftExpiry + ` FROM writer ON CONFLICT DO NOTHING`
	extendDraft = withWriter + `,
		own AS (UPDATE drafts SET last_seq = $4, expires = ` + draftExpiry + `
			WHERE id = $2 AND last_seq IN ($3::bigint - 1, $4) AND EXISTS (SELECT FROM writer) RETURNING session),
		e AS (INSERT INTO events (session, first_seq, data)
			SELECT session, unnest($5::bigint[]), unnest($6::bytea[]) FROM own ON CONFLICT DO NOTHING),
		k AS (INSERT INTO prompt_keys (session, key, seq)
			SELECT session, unnest($7::bytea[]), unnest($8::bigint[]) FROM own ON CONFLICT DO NOTHING)
		SELECT true FROM own`
	endDraft = withWriter + `,
		own AS (SELECT session FROM drafts WHERE id = $2 AND last_seq = $6 FOR UPDATE),
		made AS (INSERT INTO sessions (num, id, name, node, epoch, last_seq, update_seconds, update_nanos, unfinished, identity, info, mark)
			SELECT session, $3, $4, node, $5, $6, $7, $8, $9, $10, $11, $12 FROM own, writer
			ON CONFLICT DO NOTHING RETURNING num, id, name, identity, last_seq),
		d AS (DELETE FROM drafts WHERE id = $2 AND EXISTS (SELECT FROM made)),
		l AS (INSERT INTO labels (label, name) SELECT unnest($13::bytea[]), name FROM made ON CONFLICT DO NOTHING),
		a AS (INSERT INTO arrivals (kind, id, name, state, identity) SELECT $14, id, name, $15, identity FROM made),
		p AS (INSERT INTO searched (session) SELECT num FROM made),
		u AS (INSERT INTO unsearched (session, last_seq) SELECT num, last_seq FROM made),
		c AS (INSERT INTO checkpoints (session, data) SELECT num, $16 FROM made WHERE $16::bytea IS NOT NULL)
		SELECT FROM made`

	// The locks come first, so that the deletion sees the rows of a batch that it had to wait for.
	condemnDrafts = `UPDATE drafts d SET expires = '-infinity' WHERE id = $1 OR expires < clock_timestamp()
		OR writer IS NOT NULL AND NOT EXISTS (SELECT FROM live_nodes WHERE id = d.writer) AND NOT EXISTS (SELECT FROM holder WHERE id = d.writer)`
	deleteDrafts = `WITH gone AS (DELETE FROM drafts WHERE expires = '-infinity' RETURNING session),
		e AS (DELETE FROM events WHERE session = ANY (ARRAY(SELECT session FROM gone)))
		DELETE FROM prompt_keys WHERE session = ANY (ARRAY(SELECT session FROM gone))`
)

var draftRows = newRowWriter(extendDraft, 6)

// writeDraft stores a batch of a draft. Its rows go straight to their place, where no session leads to them yet.
func (v view) writeDraft(ctx context.Context, w *rows.Write) error {
	var c columns
	c.add(w)
	draft := asText(w.Draft)
	if w.First == 1 {
		if _, err := v.pool.exec(ctx, beginDraft, v.writer, draft); err != nil {
			return err
		}
	}
	extended, err := writeRows(ctx, v.pool, pgx.RowTo[bool], draftRows, v.writer, draft, c.firsts[0], c.lasts[0], c.rowFirsts, c.rows, c.keys, c.keySeqs)
	if err != nil {
		return err
	}
	written := int64(len(extended))
	if written > 0 && w.Creates {
		written, err = v.pool.exec(ctx, endDraft, v.writer, draft, w.Session, c.names[0], w.Epoch, c.lasts[0], c.seconds[0], c.nanos[0],
			w.Unfinished, w.SealedIdentity, w.SealedInfo, w.Mark, c.labels, int16(messages.ChangeKind_CHANGE_KIND_CREATED), c.states[0], w.SealedCheckpoint)
		v.upkeep.note(w)
	}
	if written > 0 || err != nil {
		return err
	}
	return v.draftRefusal(ctx, w)
}

// draftRefusal says why a batch of a draft changed nothing.
func (v view) draftRefusal(ctx context.Context, w *rows.Write) error {
	standings, err := v.standings(ctx, []string{w.Session}, []string{nameOf(w)})
	if err != nil {
		return err
	}
	switch s := standings[0]; {
	case s.head == nil && !s.mayWrite:
		return v.fenced(w.Session)
	case s.head == nil && s.nameTaken:
		return w.NameTaken()
	}
	return w.OutOfDraft()
}

// Discard implements [store.Drafter]. It also discards the drafts of the runtimes that have gone.
func (v view) Discard(ctx context.Context, draft string) error {
	return v.pool.doLong(ctx, func(ctx context.Context, c *pgx.Conn) error {
		var batch pgx.Batch
		batch.Queue(condemnDrafts, asText(draft))
		batch.Queue(deleteDrafts)
		return c.SendBatch(ctx, &batch).Close()
	})
}
