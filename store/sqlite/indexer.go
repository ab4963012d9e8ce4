package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	codes "modernc.org/sqlite/lib"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/internal/storage/search"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// These keep the indexer's transactions short, as commits wait behind them.
const (
	// partTerms is the most terms of one insert, and so of one delete, which is much slower.
	partTerms = 256
	// A transaction has about flushWork terms, with each row counted as rowWork of them.
	flushWork = 2048
	rowWork   = 8
)

const (
	selectUnread = `SELECT num, id, last_seq, indexed, (SELECT coalesce(max(seq), 0) FROM passages WHERE session = s.num)
		FROM sessions s INDEXED BY sessions_unread WHERE unread AND num > ? ORDER BY num LIMIT 256`
	selectTerms = `SELECT t.terms FROM passages p JOIN passage_terms t ON t.passage = p.id WHERE p.session = ? AND p.seq = ?`
	markIndexed = `UPDATE sessions SET indexed = ?, unread = last_seq != ? WHERE num = ?`
)

// sessionTerm is in each of a session's passages. No word's term has an x.
func sessionTerm(num int64) string { return "x" + strconv.FormatInt(num, 10) }

// unread is a session with text to index.
type unread struct {
	head
	// indexed is the event after which to scan, and lastPassage is the start of the newest passage in the index.
	indexed, lastPassage uint64
}

// indexer reads logs and cuts them into terms without the writer, and then writes the terms in small transactions.
type indexer struct {
	store    *Store
	parts    []part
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
			return c.each(selectUnread, []any{after}, []any{&u.num, &u.id, &u.LastSeq, &u.indexed, &u.lastPassage}, func() (bool, error) {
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
		err = x.store.view(ctx, func(c *conn) error {
			// A session that has been deleted meanwhile is not damaged.
			h, err := c.lookup(u.id)
			if h != nil && h.num == u.num {
				r.Through = u.LastSeq
				events, err = c.read(h, r)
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

// add takes the terms of a passage that the index lacks, so a reply that grows costs the writer only its new words.
func (x *indexer) add(ctx context.Context, u unread, p search.Passage) error {
	terms, seq := append(search.Terms(p.Item.GetText()), sessionTerm(u.num)), p.Item.GetSeq()
	if seq <= u.lastPassage {
		var stored string
		known := map[string]bool{}
		err := x.store.view(ctx, func(c *conn) error {
			return c.each(selectTerms, []any{u.num, int64(seq)}, []any{&stored}, func() (bool, error) {
				for term := range strings.FieldsSeq(stored) {
					known[term] = true
				}
				return true, nil
			})
		})
		if err != nil {
			return err
		}
		terms = slices.DeleteFunc(terms, func(term string) bool { return known[term] })
	}
	// There is a part even with no new terms, as it moves the passage's end.
	for first := true; first || len(terms) > 0; first = false {
		n := min(len(terms), partTerms)
		x.parts = append(x.parts, part{
			session: u.num, seq: int64(seq), last: int64(p.Last), millis: p.Item.GetTime().AsTime().UnixMilli(), terms: strings.Join(terms[:n], " "),
		})
		if err := x.count(ctx, rowWork+n); err != nil {
			return err
		}
		terms = terms[n:]
	}
	return nil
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
	parts, finished := x.parts, x.finished
	x.parts, x.finished, x.work = nil, nil, 0
	return x.store.update(ctx, func(c *conn) error {
		for _, u := range finished {
			x.store.recent.indexed(u.id)
			if err := c.exec(markIndexed, int64(u.indexed), int64(u.LastSeq), u.num); err != nil {
				return err
			}
		}
		return c.addParts(parts)
	})
}
