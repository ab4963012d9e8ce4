package testkit

import (
	"context"
	"reflect"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// ListState implements [store.Indexer].
func (s *Store) ListState(ctx context.Context, q store.Query, state messages.SessionState) ([]*messages.SessionInfo, error) {
	inner, err := readable[store.Indexer](s)
	if err != nil {
		return nil, err
	}
	return inner.ListState(ctx, q, state)
}

// Cursor implements [store.Feeder].
func (s *Store) Cursor(ctx context.Context) (string, error) {
	inner, err := readable[store.Feeder](s)
	if err != nil {
		return "", err
	}
	return inner.Cursor(ctx)
}

// Changes implements [store.Feeder].
func (s *Store) Changes(ctx context.Context, cursor string, limit int) ([]store.Change, error) {
	inner, err := readable[store.Feeder](s)
	if err != nil {
		return nil, err
	}
	return inner.Changes(ctx, cursor, limit)
}

// Search implements [store.Searcher].
func (s *Store) Search(ctx context.Context, request *messages.SearchRequest) (*messages.SearchResponse, error) {
	inner, err := readable[store.Searcher](s)
	if err != nil {
		return nil, err
	}
	return inner.Search(ctx, request)
}

// Commanded implements [store.Keeper].
func (s *Store) Commanded(ctx context.Context, id, key string) (*messages.CommandDone, error) {
	inner, err := readable[store.Keeper](s)
	if err != nil {
		return nil, err
	}
	return inner.Commanded(ctx, id, key)
}

// Pin implements [store.Keeper].
func (s *Store) Pin(ctx context.Context, key, value string) (string, error) {
	inner, err := readable[store.Keeper](s)
	if err != nil {
		return "", err
	}
	return inner.Pin(ctx, key, value)
}

// readable returns the wrapped store as an optional interface, unless it is none or its reads fail.
func readable[T any](s *Store) (T, error) {
	inner, ok := s.inner.(T)
	switch {
	case !ok:
		return inner, fault.New(fault.Invalid, "the store is no %v; give it those methods, or use one that has them", reflect.TypeFor[T]())
	case s.unreadable():
		return inner, errInjected
	}
	return inner, nil
}
