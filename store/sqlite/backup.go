package sqlite

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// draftPrefix starts the name of a backup that is being made.
const draftPrefix = "store.backup-"

// Backup writes the database as of one commit, while commits go on. To restore the copy, put it
// in an empty folder as store.db. Until Backup returns, the store's folder holds a copy too.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	var draft *os.File
	// The copy has a connection of its own, but holds a reader so that Close waits for it.
	err := s.view(ctx, func(*conn) (err error) {
		if draft, err = os.CreateTemp(filepath.Dir(s.path), draftPrefix); err != nil {
			return err
		}
		return s.copyTo(ctx, draft.Name())
	})
	if draft != nil {
		defer func() {
			_ = draft.Close()
			_ = os.Remove(draft.Name())
		}()
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return err
	}
	_, err = io.Copy(w, draft)
	return err
}

func (s *Store) copyTo(ctx context.Context, path string) error {
	source, err := openPool(ctx, s.path, commonOptions+"&mode=ro", 1)
	if err != nil {
		return err
	}
	err = source.borrow(ctx, func(c *conn) error {
		_, err := c.raw.ExecContext(ctx, "VACUUM INTO ?", path)
		return err
	})
	return errors.Join(err, source.close())
}

// removeDrafts frees the space of the backups that a crash cut short. One that stays does no harm.
func removeDrafts(dir string) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), draftPrefix) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
