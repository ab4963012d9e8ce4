// Package postgres keeps the sessions of one runtime in a PostgreSQL database.
// For several runtimes on one database, see package cluster.
package postgres

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/storage/pg"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// The errors of [Open] wrap these where they apply.
var (
	// ErrLocked means that another Store or a cluster has the database.
	ErrLocked = pg.ErrLocked
	// ErrNewerFormat means that a later version of this package wrote the database.
	ErrNewerFormat = pg.ErrNewerFormat
)

// Store is a [store.Store] in a database that it holds for itself until it is closed.
// After an outage it connects again by itself.
type Store struct{ db *pg.DB }

var _ pg.Store = (*Store)(nil)

// Open opens the store at a URL such as postgres://user:password@host:5432/database. It makes the
// schema agentruntime if that is missing, and upgrades one of an older format. No error holds the
// password. If the last Store was not closed, Open takes two seconds to make sure that it is gone.
func Open(ctx context.Context, url string) (*Store, error) {
	db, err := pg.OpenAlone(ctx, url)
	if err != nil {
		return nil, err
	}
	return &Store{db: db}, nil
}

// Close ends the calls in progress, and frees the database. Later calls fail, but for Close.
func (s *Store) Close() error { return s.db.Close() }

// Append implements [store.Store]. It commits all the batches in one transaction.
func (s *Store) Append(ctx context.Context, batches []store.Batch) []error {
	return s.db.Append(ctx, batches)
}

// Claim implements [store.Store]. It leaves out a damaged checkpoint, as the log can replace it.
func (s *Store) Claim(ctx context.Context, id string) (store.Claim, error) {
	return s.db.Claim(ctx, id)
}

// Read implements [store.Store]. A missing or damaged event is an error that names it.
func (s *Store) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	return s.db.Read(ctx, id, r)
}

// Keyed implements [store.Store].
func (s *Store) Keyed(ctx context.Context, id, key string) (uint64, error) {
	return s.db.Keyed(ctx, id, key)
}

// Find implements [store.Store].
func (s *Store) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	return s.db.Find(ctx, idOrName)
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, q store.Query) ([]*messages.SessionInfo, error) {
	return s.db.List(ctx, q)
}

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, id string, epoch uint64) error {
	return s.db.Delete(ctx, id, epoch)
}

// ListState implements [store.Indexer].
func (s *Store) ListState(ctx context.Context, q store.Query, state messages.SessionState) ([]*messages.SessionInfo, error) {
	return s.db.ListState(ctx, q, state)
}

// Cursor implements [store.Feeder].
func (s *Store) Cursor(ctx context.Context) (string, error) { return s.db.Cursor(ctx) }

// Changes implements [store.Feeder].
func (s *Store) Changes(ctx context.Context, cursor string, limit int) ([]store.Change, error) {
	return s.db.Changes(ctx, cursor, limit)
}

// Search implements [store.Searcher].
func (s *Store) Search(ctx context.Context, request *messages.SearchRequest) (*messages.SearchResponse, error) {
	return s.db.Search(ctx, request)
}

// Commanded implements [store.Keeper].
func (s *Store) Commanded(ctx context.Context, id, key string) (*messages.CommandDone, error) {
	return s.db.Commanded(ctx, id, key)
}

// Pin implements [store.Keeper].
func (s *Store) Pin(ctx context.Context, key, value string) (string, error) {
	return s.db.Pin(ctx, key, value)
}

// Discard implements [store.Drafter].
func (s *Store) Discard(ctx context.Context, draft string) error { return s.db.Discard(ctx, draft) }

// Count returns the number of sessions.
func (s *Store) Count(ctx context.Context) (int, error) { return s.db.Count(ctx) }
