// Package sqlite is the embedded store: one SQLite database in a folder, with nothing to start.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentruntime/agentruntime/store"
)

const (
	databaseName = "store.db"
	lockName     = "store.lock"
	readerCount  = 4
	// closingTime is how long Close may spend on erasing deleted sessions.
	closingTime = 3 * time.Second
)

// Store is a [store.Store] in a folder that it holds for itself until it is closed.
type Store struct {
	path    string
	lock    *flock.Flock
	writer  *pool
	readers *pool
	recent  recent
	// changed rings after a commit that may have added to the feed.
	changed bell
	// indexing keeps the search index and the feed up to date, and erasing clears up after Delete.
	indexing, erasing *chore
	// discarded has the ids of the drafts that are to be erased.
	discarded sync.Map
	backups   backups
	close     func() error
}

var _ interface {
	store.Store
	store.Indexer
	store.Feeder
	store.Searcher
	store.Keeper
	store.Drafter
} = (*Store)(nil)

// Open opens the store in dir. It makes the folder and the database if they are missing, and
// upgrades a database of an older format. One that it refuses is left as it was.
func Open(ctx context.Context, dir string) (*Store, error) {
	s, err := open(ctx, dir, migrations())
	if err != nil {
		return nil, err
	}
	if err := s.makeShrinkable(ctx); err != nil {
		slog.Warn("deleted sessions cannot give back their space until a later start rewrites the database", "error", err)
	}
	if err := s.discardAll(ctx); err != nil {
		slog.Warn("any import that was cut short keeps its space until a later start", "error", err)
	}
	// A crash may have left them work.
	s.indexing.wake()
	s.erasing.wake()
	return s, nil
}

func open(ctx context.Context, dir string, steps []string) (*Store, error) {
	if dir == "" {
		return nil, errors.New("the store has no folder; name one for it to keep sessions in")
	}
	// Absolute, as the host may change its working directory.
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, explain(dir, err)
	}
	s := &Store{path: filepath.Join(abs, databaseName), lock: flock.New(filepath.Join(abs, lockName))}
	s.backups.turn = make(chan struct{}, 1)
	s.indexing = newChore("update the search index and trim the feed", time.Second, func(ctx context.Context) error {
		return errors.Join(s.indexText(ctx), s.trimChanges(ctx, time.Now().Add(-keptFor), keptChanges))
	})
	s.erasing = newChore("erase deleted sessions from the files", 10*time.Minute, s.erase)
	s.close = sync.OnceValue(s.release)
	if err := s.start(ctx, steps); err != nil {
		_ = s.release()
		return nil, explain(s.path, err)
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, steps []string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	// The system drops this lock when its process ends, so the file is never stale and never removed.
	switch locked, err := s.lock.TryLock(); {
	case err != nil:
		return err
	case !locked:
		return fmt.Errorf("%w, which holds %s", ErrLocked, s.lock.Path())
	}
	format, err := inspect(ctx, s.path, len(steps))
	if err != nil {
		return err
	}
	// SQLite would make the file readable by all, and would open a read-only one without a word.
	file, err := os.OpenFile(s.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	options := writerOptions
	if format == 0 {
		options += newFileOptions
	}
	if s.writer, err = openPool(ctx, s.path, options, 1); err != nil {
		return err
	}
	if err := migrate(ctx, s.writer, steps, format); err != nil {
		return err
	}
	removeCopies(filepath.Dir(s.path))
	if s.readers, err = openPool(ctx, s.path, readerOptions, readerCount); err == nil {
		s.readers.setUp = readerSetUp
	}
	return err
}

// Close waits for the calls in progress, and frees the folder. Later calls fail, but for Close.
func (s *Store) Close() error { return s.close() }

func (s *Store) release() error {
	defer s.recent.clear()
	s.indexing.stop()
	if unfinished := s.erasing.stop(); unfinished {
		// The next Open goes on with what this leaves.
		ctx, cancel := context.WithTimeout(context.Background(), closingTime)
		defer cancel()
		_ = s.erase(ctx)
	}
	// The writer closes last, and so folds the write-ahead log into the database.
	return explain(s.path, errors.Join(s.readers.close(), s.writer.close(), s.lock.Unlock()))
}

func (s *Store) view(ctx context.Context, do func(*conn) error) error {
	return explain(s.path, s.readers.transact(ctx, beginRead, do))
}

func (s *Store) update(ctx context.Context, do func(*conn) error) error {
	return explain(s.path, s.writer.transact(ctx, beginWrite, do))
}
