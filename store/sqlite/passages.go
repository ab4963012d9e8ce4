package sqlite

import (
	"cmp"
	"context"
	"slices"
)

const (
	selectPassage = `SELECT coalesce(p.id, 0), coalesce(p.last_seq, 0)
		FROM sessions s LEFT JOIN passages p ON p.session = s.num AND p.seq = ? WHERE s.num = ?`
	selectLastID  = `SELECT id FROM passages WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT 1`
	insertPassage = `INSERT INTO passages (id, session, seq, last_seq) VALUES (?, ?, ?, ?)`
	growPassage   = `UPDATE passages SET last_seq = ? WHERE id = ?`
	indexTerms    = `INSERT INTO passage_index (rowid, terms) VALUES (?, ?)`

	selectErased = `SELECT e.num, p.id FROM erasures e CROSS JOIN passages p ON p.session = e.session
		WHERE e.num BETWEEN ? AND ? ORDER BY e.num LIMIT 256`
	deletePassage = `DELETE FROM passages WHERE id = ?`
	unindexTerms  = `DELETE FROM passage_index WHERE rowid = ?`
	mergeIndex    = `INSERT INTO passage_index (passage_index, rank) VALUES ('merge', ?)`
)

const (
	// A passage's id is its time in milliseconds, and then a counter, so the index gives the newest first without sorting.
	counterBits = 20
	lastMillis  = 1<<(63-counterBits) - 1<<10
	// mergePages is how many pages of the index one transaction rewrites.
	mergePages = 256
)

// passage is a message or a reply on its way into the index.
type passage struct {
	session, seq, last, millis int64
	terms                      string
	id                         int64
}

func (c *conn) addPassages(passages []passage) error {
	var placed []passage
	for _, p := range passages {
		wanted, err := c.place(&p)
		if err != nil {
			return err
		}
		if wanted {
			placed = append(placed, p)
		}
	}
	// FTS5 starts a new segment at each id that does not rise.
	slices.SortFunc(placed, func(a, b passage) int { return cmp.Compare(a.id, b.id) })
	for _, p := range placed {
		if err := c.exec(indexTerms, p.id, p.terms); err != nil {
			return err
		}
	}
	return nil
}

// place gives a passage its row and its id. It is not wanted if the index has all of it, or its session has been deleted.
func (c *conn) place(p *passage) (wanted bool, err error) {
	var last int64
	if found, err := c.first(selectPassage, []any{p.seq, p.session}, &p.id, &last); !found || last == p.last {
		return false, err
	}
	if p.id != 0 {
		if err := c.exec(unindexTerms, p.id); err != nil {
			return false, err
		}
		return true, c.exec(growPassage, p.last, p.id)
	}
	if p.id, err = c.freeID(p.millis); err != nil {
		return false, err
	}
	return true, c.exec(insertPassage, p.id, p.session, p.seq, p.last)
}

func (c *conn) freeID(millis int64) (int64, error) {
	for millis = min(max(millis, 0), lastMillis); ; millis++ {
		last, end := millis<<counterBits, (millis+1)<<counterBits
		if _, err := c.first(selectLastID, []any{last, end}, &last); err != nil || last+1 < end {
			return last + 1, err
		}
	}
}

// dropPassages deletes the passages of the erasures up to a number. The index only marks them as deleted.
func (s *Store) dropPassages(ctx context.Context, through int64) error {
	for from := int64(0); ; {
		var ids []int64
		err := s.update(ctx, func(c *conn) error {
			var id int64
			err := c.each(selectErased, []any{from, through}, []any{&from, &id}, func() (bool, error) {
				ids = append(ids, id)
				return true, nil
			})
			if err != nil {
				return err
			}
			for _, id := range ids {
				for _, statement := range []string{deletePassage, unindexTerms} {
					if err := c.exec(statement, id); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil || len(ids) == 0 {
			return err
		}
	}
}

// rewriteIndex merges the whole index, which leaves out the terms of deleted passages.
// FTS5's secure-delete would need a second copy of all terms, and takes seconds for one long session.
func (s *Store) rewriteIndex(ctx context.Context) error {
	// A merge that is under way has already copied some of them, so it is finished first. A negative size begins one of everything.
	for _, pages := range []int{mergePages, -mergePages} {
		for worked := true; worked; pages = mergePages {
			err := s.update(ctx, func(c *conn) (err error) {
				worked, err = c.merge(pages)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *conn) merge(pages int) (worked bool, err error) {
	var before, after int64
	if _, err := c.first("SELECT total_changes()", nil, &before); err != nil {
		return false, err
	}
	if err := c.exec(mergeIndex, pages); err != nil {
		return false, err
	}
	_, err = c.first("SELECT total_changes()", nil, &after)
	// The command itself counts as one.
	return after-before > 1, err
}
