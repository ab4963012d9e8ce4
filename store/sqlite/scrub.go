package sqlite

import (
	"context"
	"encoding/binary"
	"slices"
)

const (
	selectPage = `SELECT data FROM sqlite_dbpage WHERE pgno = ?`
	updatePage = `UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`
	// scrubPages is how many pages one transaction looks at.
	scrubPages = 256
)

// scrub overwrites the unused middle of every page. When SQLite moves rows between pages it may leave
// copies of them there, which secure_delete knows nothing of. VACUUM would clear them too, but stops all commits.
func (s *Store) scrub(ctx context.Context) error {
	// Page 1 has only the schema.
	for next, count := uint32(2), uint32(2); next <= count; {
		var soiled []uint32
		err := s.view(ctx, func(c *conn) (err error) {
			if count, err = c.pageCount(); err != nil {
				return err
			}
			for end := min(count, next+scrubPages); next <= end; next++ {
				page, err := c.scrubbed(next, count)
				if err != nil {
					return err
				}
				if page != nil {
					soiled = append(soiled, next)
				}
			}
			return nil
		})
		if err == nil && len(soiled) > 0 {
			err = s.update(ctx, func(c *conn) error { return c.scrub(soiled) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scrub reads the pages again, as commits may have changed them.
func (c *conn) scrub(numbers []uint32) error {
	count, err := c.pageCount()
	if err != nil {
		return err
	}
	for _, number := range numbers {
		page, err := c.scrubbed(number, count)
		if page != nil {
			err = c.exec(updatePage, page, number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) pageCount() (count uint32, err error) {
	_, err = c.first("PRAGMA page_count", nil, &count)
	return count, err
}

// scrubbed returns a page with its unused middle cleared, or nil if there was nothing in it.
func (c *conn) scrubbed(number, count uint32) (page []byte, err error) {
	if found, err := c.first(selectPage, []any{number}, &page); !found || err != nil {
		return nil, err
	}
	gap := unused(page, count)
	if !slices.ContainsFunc(gap, func(b byte) bool { return b != 0 }) {
		return nil, nil
	}
	clear(gap)
	return page, nil
}

// unused returns the space between a b-tree page's cell pointers and its cells, and nothing for a page that may
// be of another kind. The file has count pages. See "B-tree Pages" in SQLite's description of its file format.
func unused(page []byte, count uint32) []byte {
	const interiorIndex, leafIndex, leafTable = 2, 10, 13
	cells, content := int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	header := 8
	switch kind := page[0]; {
	case binary.BigEndian.Uint32(page) <= count:
		// An overflow page and a page of the free list begin with the number of another.
		return nil
	case kind == interiorIndex && cells > 0:
		// A pointer map may begin with this byte too, but then four zeros follow.
		header = 12
	case kind != leafIndex && kind != leafTable:
		// An interior page of a table has only numbers.
		return nil
	}
	if start := header + 2*cells; start < content && content <= len(page) {
		return page[start:content]
	}
	return nil
}
