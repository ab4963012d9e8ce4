package sqlite

import (
	"context"
	"database/sql"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
)

const (
	selectDraft  = `SELECT session, last_seq FROM drafts WHERE id = ?`
	selectDrafts = `SELECT id FROM drafts`
	// A row of the feed that is no change gives a draft the number that its session is to have.
	reserveNum  = `INSERT INTO changes (tag, time) VALUES (random(), unixepoch()) RETURNING num`
	putDraft    = `INSERT OR REPLACE INTO drafts (id, session, last_seq) VALUES (?, ?, ?)`
	deleteDraft = `DELETE FROM drafts WHERE id = ?`
)

// writeDraft is write for a batch of a draft. Its rows go straight to their place, where no session leads to them yet.
func (c *conn) writeDraft(w *rows.Write) (rejection, err error) {
	var (
		num  sql.NullInt64
		last uint64
	)
	if _, err := c.first(selectDraft, []any{w.Draft}, &num, &last); err != nil {
		return nil, err
	}
	if last != w.First-1 {
		return w.OutOfDraft(), nil
	}
	if w.Creates {
		if h, err := c.lookup(w.Session); h != nil || err != nil {
			return w.OutOfDraft(), err
		}
		if rejection, err = c.create(w, num); rejection != nil || err != nil {
			return rejection, err
		}
		return nil, c.exec(deleteDraft, w.Draft)
	}
	if !num.Valid {
		if _, err := c.first(reserveNum, nil, &num); err != nil {
			return nil, err
		}
	}
	if err := c.exec(putDraft, w.Draft, num, int64(w.Last.GetSeq())); err != nil {
		return nil, err
	}
	return nil, c.writeLog(num.Int64, w)
}

// Discard implements [store.Drafter]. The draft is erased in the background, as a deleted session is.
func (s *Store) Discard(_ context.Context, draft string) error {
	// It is noted in memory, since a full disk is the likely reason for it.
	s.discarded.Store(draft, true)
	s.erasing.wake()
	return nil
}

// discardAll discards the drafts that were left when the store was last open.
func (s *Store) discardAll(ctx context.Context) error {
	return s.view(ctx, func(c *conn) error {
		var draft string
		return c.each(selectDrafts, nil, []any{&draft}, func() (bool, error) { return true, s.Discard(ctx, draft) })
	})
}

// eraseDrafts makes an erasure of each discarded draft that has not become a session.
func (s *Store) eraseDrafts(ctx context.Context) error {
	for draft := range s.discarded.Range {
		err := s.update(ctx, func(c *conn) error {
			var num int64
			if found, err := c.first(selectDraft, []any{draft}, &num, new(uint64)); !found {
				return err
			}
			for _, query := range []string{deleteKeys, deleteCommands, deleteCheckpoint, insertErasure} {
				if err := c.exec(query, num); err != nil {
					return err
				}
			}
			return c.exec(deleteDraft, draft)
		})
		if err != nil {
			return err
		}
		s.discarded.Delete(draft)
	}
	return nil
}
