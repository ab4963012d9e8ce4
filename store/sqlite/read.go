package sqlite

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// Both start at the row that holds an event. SQLite makes rows on demand, so they need no limit.
	selectForward = `SELECT first_seq, data FROM events WHERE session = ?1
		AND first_seq >= (SELECT max(first_seq) FROM events WHERE session = ?1 AND first_seq <= ?2)
		ORDER BY first_seq`
	selectBackward = `SELECT first_seq, data FROM events WHERE session = ?1 AND first_seq <= ?2
		ORDER BY first_seq DESC`

	selectKey = `SELECT seq FROM prompt_keys WHERE session = ? AND key = ?`
)

// Read implements [store.Store]. A missing or damaged event is an error that names it.
func (s *Store) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	if known := s.recent.get(id); known != nil && ctx.Err() == nil {
		if events, ok := known.read(r); ok {
			return events, nil
		}
		// The database may be one commit ahead, and a later read must not see less than this one.
		r.Through = min(cmp.Or(r.Through, known.entry.LastSeq), known.entry.LastSeq)
	}
	var events []*messages.Event
	err := s.view(ctx, onSession(id, func(c *conn, h *head) (err error) {
		events, err = c.read(h, r)
		return err
	}))
	return events, err
}

func (c *conn) read(h *head, r store.Range) ([]*messages.Event, error) {
	return c.readPage(h, r, false)
}

func (c *conn) readPage(h *head, r store.Range, skim bool) ([]*messages.Event, error) {
	page := rows.NewPage(h.id, r, h.LastSeq)
	if page.Done() {
		return nil, nil
	}
	query := selectForward
	if r.Backward {
		query = selectBackward
	}
	var first int64
	var data sql.RawBytes
	err := c.each(query, []any{h.num, int64(page.Next())}, []any{&first, &data}, func() (bool, error) {
		if skim {
			if taken, err := c.skimRow(page, h.num, first, data); taken || err != nil {
				return !page.Done(), err
			}
		}
		row, err := c.wholeRow(h.num, first, data)
		if err == nil {
			err = page.Add(row)
		}
		return !page.Done(), err
	})
	if err != nil {
		return nil, err
	}
	return page.Finish()
}

// Keyed implements [store.Store].
func (s *Store) Keyed(ctx context.Context, id, key string) (uint64, error) {
	var seq uint64
	err := s.view(ctx, onSession(id, func(c *conn, h *head) error {
		_, err := c.first(selectKey, []any{h.num, key}, &seq)
		return err
	}))
	return seq, err
}
