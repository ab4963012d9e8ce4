package sqlite

import (
	"context"
	"errors"
	"time"
)

const (
	insertErasure  = `INSERT INTO erasures (session) VALUES (?)`
	selectErasure  = `SELECT num FROM erasures WHERE num = (SELECT max(num) FROM erasures)`
	deleteErasures = `DELETE FROM erasures WHERE num <= ?`
)

// erase takes what is left of deleted sessions and discarded drafts out of the files:
// any rows that Delete has not overwritten, their terms, the free pages, stray copies in other pages, and the write-ahead log.
// Each step is made of short transactions, between which commits go on.
func (s *Store) erase(ctx context.Context) error {
	if err := s.eraseDrafts(ctx); err != nil {
		return err
	}
	var through int64
	err := s.view(ctx, func(c *conn) error {
		_, err := c.first(selectErasure, nil, &through)
		return err
	})
	if err != nil || through == 0 {
		return err
	}
	if err := s.dropLogs(ctx, through); err != nil {
		return err
	}
	if err := s.dropPassages(ctx, through); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{s.rewriteIndex, s.shrink, s.scrub, s.emptyLog} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return s.update(ctx, func(c *conn) error { return c.exec(deleteErasures, through) })
}

// shrink moves the free pages to the end of the file and cuts them off.
func (s *Store) shrink(ctx context.Context) error {
	const step, statement = 256, "PRAGMA incremental_vacuum(256)"
	for {
		freed := 0
		err := s.update(ctx, func(c *conn) error {
			// The statement gives an empty row for each page.
			return c.each(statement, nil, nil, func() (bool, error) {
				freed++
				return true, nil
			})
		})
		if err != nil || freed < step {
			return err
		}
	}
}

// emptyLog folds the write-ahead log into the database, and cuts it to nothing. That needs a moment with no reader.
func (s *Store) emptyLog(ctx context.Context) error {
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 5*time.Second) {
		var busy bool
		err := s.writer.borrow(ctx, func(c *conn) error {
			// Commits must not wait for a long reader, such as a backup.
			if err := c.exec("PRAGMA busy_timeout = 20"); err != nil {
				return err
			}
			_, err := c.first("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, new(int), new(int))
			return errors.Join(err, c.exec("PRAGMA busy_timeout = "+busyMillis))
		})
		if err != nil || !busy {
			return explain(s.path, err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// makeShrinkable rewrites a file that was made in format 1. It could not give back pages, and still
// has the text of the sessions that were deleted from it. A rewrite that fails changes nothing.
func (s *Store) makeShrinkable(ctx context.Context) error {
	return explain(s.path, s.writer.borrow(ctx, func(c *conn) error {
		var shrinkable int
		if _, err := c.first("PRAGMA auto_vacuum", nil, &shrinkable); err != nil || shrinkable != 0 {
			return err
		}
		// An erasure of no session has the old pages leave the files, even after a crash.
		if err := c.exec(insertErasure, 0); err != nil {
			return err
		}
		_, err := c.raw.ExecContext(ctx, "PRAGMA auto_vacuum = incremental; VACUUM")
		return err
	}))
}
