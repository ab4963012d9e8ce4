package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// copyPrefix starts the name of the copy that backups are written from.
	copyPrefix = "store.backup-"
	// stallTime is how long a copy that nobody reads may keep a later backup waiting.
	stallTime = 10 * time.Second
)

var errOvertaken = fmt.Errorf("nothing took this backup's data for %v while another backup was waiting, so it was given up; back up again", stallTime)

// backups keeps the store's folder to one copy of the database, however many backups there are.
type backups struct {
	// turn is held to wait for the last copy's end, and to make the next.
	turn chan struct{}
	last *sharedCopy
	// begun counts the copies.
	begun atomic.Int64
}

// sharedCopy serves the backups that were asked for before it was begun.
type sharedCopy struct {
	file   *os.File
	number int64
	// removed is closed once the file is gone.
	removed chan struct{}

	mu       sync.Mutex
	users    int
	lastRead time.Time
}

// Backup writes the database as of one commit, while commits go on. To restore the copy, put it
// in an empty folder as store.db. Until Backup returns, the store's folder holds a copy too.
//
// It never holds more than one, so a backup may wait for an earlier one. If that one's writer has
// taken nothing for ten seconds, the earlier one fails.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	shared, err := s.backups.take(ctx, s.makeCopy)
	if err != nil {
		return err
	}
	defer shared.leave()
	_, err = io.Copy(w, io.NewSectionReader(shared, 0, math.MaxInt64))
	return err
}

// take returns a copy that has all that was committed before the call.
func (b *backups) take(ctx context.Context, makeCopy func(context.Context) (*os.File, error)) (*sharedCopy, error) {
	before := b.begun.Load()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if b.last != nil {
		if b.last.number > before && b.last.join() {
			return b.last, nil
		}
		if err := b.last.outlast(ctx); err != nil {
			return nil, err
		}
	}
	number := b.begun.Add(1)
	file, err := makeCopy(ctx)
	if err != nil {
		return nil, err
	}
	b.last = &sharedCopy{file: file, number: number, removed: make(chan struct{}), users: 1, lastRead: time.Now()}
	return b.last, nil
}

func (c *sharedCopy) join() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		c.users++
	}
	return c.file != nil
}

func (c *sharedCopy) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users--; c.users == 0 {
		c.remove()
	}
}

// outlast returns once the copy is gone: its users have left, or have stalled.
func (c *sharedCopy) outlast(ctx context.Context) error {
	for {
		c.mu.Lock()
		patience := stallTime - time.Since(c.lastRead)
		if patience <= 0 {
			c.remove()
		}
		c.mu.Unlock()
		select {
		case <-c.removed:
			return nil
		case <-time.After(patience):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// remove is called with the lock held.
func (c *sharedCopy) remove() {
	if c.file != nil {
		removeCopy(c.file)
		c.file = nil
		close(c.removed)
	}
}

func (c *sharedCopy) ReadAt(p []byte, offset int64) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil {
		return 0, errOvertaken
	}
	c.lastRead = time.Now()
	return c.file.ReadAt(p, offset)
}

func (s *Store) makeCopy(ctx context.Context) (file *os.File, err error) {
	// The copy has a connection of its own, but holds a reader so that Close waits for it.
	err = s.view(ctx, func(*conn) (err error) {
		if file, err = os.CreateTemp(filepath.Dir(s.path), copyPrefix); err != nil {
			return err
		}
		return s.copyTo(ctx, file.Name())
	})
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil && file != nil {
		removeCopy(file)
	}
	return file, err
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

func removeCopy(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// removeCopies frees the space of the backups that a crash cut short. One that stays does no harm.
func removeCopies(dir string) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), copyPrefix) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
