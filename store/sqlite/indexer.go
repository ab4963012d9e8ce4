package sqlite

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	codes "modernc.org/sqlite/lib"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/internal/storage/search"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// Commits wait behind the indexer's transactions, so each has about flushWork terms, with a row counted as rowWork of them.
	flushWork = 2048
	rowWork   = 8
)

const (
	selectUnread = `SELECT num, id, last_seq, indexed FROM sessions INDEXED BY sessions_unread
		WHERE unread AND num > ? ORDER BY num LIMIT 256`
	markIndexed = `UPDATE sessions SET indexed = ?, unread = last_seq != ? WHERE num = ?`
)

// sessionTerm is in each of a session's passages. No word's term has an x.
func sessionTerm(num int64) string { return "x" + strconv.FormatInt(num, 10) }

// unread is a session with text to index.
type unread struct {
	head
	// indexed is the event after which to scan.
	indexed uint64
}

// indexer reads logs and cuts them into terms without the writer, and then writes the terms in small transactions.
type indexer struct {
	store    *Store
	passages []passage
	finished []unread
	work     int
}

// indexText adds to the search index all that was committed before it began.
func (s *Store) indexText(ctx context.Context) error {
	x := &indexer{store: s}
	for after := int64(0); ; {
		var page []unread
		err := s.view(ctx, func(c *conn) error {
			var u unread
			return c.each(selectUnread, []any{after}, []any{&u.num, &u.id, &u.LastSeq, &u.indexed}, func() (bool, error) {
				page = append(page, u)
				return true, nil
			})
		})
		if err != nil {
			return err
		}
		if len(page) == 0 {
			return x.flush(ctx)
		}
		for _, u := range page {
			if err := x.scan(ctx, u); err != nil {
				return err
			}
			after = u.num
		}
	}
}

func (x *indexer) scan(ctx context.Context, u unread) (err error) {
	log := func(ctx context.Context, r store.Range) (events []*messages.Event, err error) {
		if r.After >= u.LastSeq {
			return nil, nil
		}
		x.store.indexing.breathe()
		err = x.store.view(ctx, func(c *conn) error {
			// A session that has been deleted meanwhile is not damaged.
			h, err := c.lookup(u.id)
			if h != nil && h.num == u.num {
				r.Through = u.LastSeq
				events, err = c.readPage(h, r, true)
			}
			return err
		})
		if resultCode(err) == codes.SQLITE_CORRUPT {
			err = fmt.Errorf("%w: %w", rows.ErrDamaged, err)
		}
		return events, err
	}
	if u.indexed, err = search.Scan(ctx, log, u.indexed, func(p search.Passage) error { return x.add(ctx, u, p) }); err != nil {
		return err
	}
	x.finished = append(x.finished, u)
	return x.count(ctx, rowWork)
}

func (x *indexer) add(ctx context.Context, u unread, p search.Passage) error {
	terms := append(search.PacedTerms(p.Item.GetText(), x.store.indexing.breathe), sessionTerm(u.num))
	x.passages = append(x.passages, passage{
		session: u.num, seq: int64(p.Item.GetSeq()), last: int64(p.Last),
		millis: p.Item.GetTime().AsTime().UnixMilli(), terms: strings.Join(terms, " "),
	})
	return x.count(ctx, rowWork+len(terms))
}

func (x *indexer) count(ctx context.Context, work int) error {
	if x.work += work; x.work < flushWork {
		return nil
	}
	return x.flush(ctx)
}

func (x *indexer) flush(ctx context.Context) error {
	if x.work == 0 {
		return nil
	}
	x.store.indexing.breathe()
	passages, finished := x.passages, x.finished
	x.passages, x.finished, x.work = nil, nil, 0
	return x.store.update(ctx, func(c *conn) error {
		for _, u := range finished {
			x.store.recent.indexed(u.id)
			if err := c.exec(markIndexed, int64(u.indexed), int64(u.LastSeq), u.num); err != nil {
				return err
			}
		}
		return c.addPassages(passages)
	})
}
