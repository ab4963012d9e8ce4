package sqlite

import (
	"cmp"
	"slices"
	"strings"
)

const (
	selectPassage = `SELECT coalesce(p.id, 0) FROM sessions s LEFT JOIN passages p ON p.session = s.num AND p.seq = ? WHERE s.num = ?`
	selectLastID  = `SELECT id FROM passages WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT 1`
	insertPassage = `INSERT INTO passages (id, session, seq, last_seq) VALUES (?, ?, ?, ?)`
	growPassage   = `UPDATE passages SET last_seq = ? WHERE id = ?`
	insertTerms   = `INSERT INTO passage_terms (passage, terms) VALUES (?, ?)`
	indexTerms    = `INSERT INTO passage_index (rowid, terms) VALUES (?, ?)`

	selectErased = `SELECT e.num, t.num, p.id, t.terms FROM erasures e
		CROSS JOIN passages p ON p.session = e.session CROSS JOIN passage_terms t ON t.passage = p.id
		WHERE e.num BETWEEN ? AND ? ORDER BY e.num`
	deleteTerms   = `DELETE FROM passage_terms WHERE num = ?`
	deletePassage = `DELETE FROM passages WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM passage_terms WHERE passage = ?1)`
	unindexTerms  = `INSERT INTO passage_index (passage_index, rowid, terms) VALUES ('delete', ?, ?)`
)

const (
	// A passage's id is its time in milliseconds, and then a counter, so the index gives the newest first without sorting.
	counterBits = 20
	lastMillis  = 1<<(63-counterBits) - 1<<10
)

// part is some of a passage's terms.
type part struct {
	session, seq, last, millis int64
	terms                      string
	// passage is the id, once it is known.
	passage int64
}

func (c *conn) addParts(parts []part) error {
	for i := range parts {
		if err := c.place(&parts[i]); err != nil {
			return err
		}
	}
	return c.tellIndex(indexTerms, parts)
}

// tellIndex inserts or deletes terms. FTS5 starts a new segment at any other statement, or at an id that does not rise.
func (c *conn) tellIndex(statement string, parts []part) error {
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.passage, b.passage) })
	for _, p := range parts {
		if p.passage != 0 && p.terms != "" {
			if err := c.exec(statement, p.passage, p.terms); err != nil {
				return err
			}
		}
	}
	return nil
}

// place stores a part and gives it its passage, unless its session has been deleted.
func (c *conn) place(p *part) error {
	found, err := c.first(selectPassage, []any{p.seq, p.session}, &p.passage)
	switch {
	case !found:
		return err
	case p.passage != 0:
		err = c.exec(growPassage, p.last, p.passage)
	default:
		if p.passage, err = c.freeID(p.millis); err == nil {
			err = c.exec(insertPassage, p.passage, p.session, p.seq, p.last)
		}
	}
	if err != nil || p.terms == "" {
		return err
	}
	return c.exec(insertTerms, p.passage, p.terms)
}

func (c *conn) freeID(millis int64) (int64, error) {
	for millis = min(max(millis, 0), lastMillis); ; millis++ {
		last, end := millis<<counterBits, (millis+1)<<counterBits
		if _, err := c.first(selectLastID, []any{last, end}, &last); err != nil || last+1 < end {
			return last + 1, err
		}
	}
}

// dropParts takes a few passages of the erasures in a range out of the index. It returns the erasure
// at which to go on, which is beyond the range once none is left.
func (c *conn) dropParts(from, through int64) (next int64, err error) {
	var (
		parts        []part
		nums         []int64
		p            part
		erasure, num int64
		work         int
	)
	next = through + 1
	err = c.each(selectErased, []any{from, through}, []any{&erasure, &num, &p.passage, &p.terms}, func() (bool, error) {
		if work >= partTerms {
			next = erasure
			return false, nil
		}
		parts, nums, work = append(parts, p), append(nums, num), work+1+strings.Count(p.terms, " ")
		return true, nil
	})
	if err != nil {
		return 0, err
	}
	for i, p := range parts {
		if err := c.exec(deleteTerms, nums[i]); err != nil {
			return 0, err
		}
		if err := c.exec(deletePassage, p.passage); err != nil {
			return 0, err
		}
	}
	return next, c.tellIndex(unindexTerms, parts)
}
