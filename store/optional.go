package store

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/messages"
)

// ErrCursor means that a cursor is not one of this store's, or is older than the changes that it keeps.
var ErrCursor = errors.New("the feed cannot go on from that cursor")

// Indexer is a store whose index follows a session's name, labels and state. A batch with a
// SessionRenamed event gives the session the name in its Info, or is ErrNameTaken if that is another's.
// One with a LabelsChanged event gives it the labels in its Info.
type Indexer interface {
	// ListState is List for the sessions in one state.
	ListState(ctx context.Context, q Query, state messages.SessionState) ([]*messages.SessionInfo, error)
}

// Feeder is a store that keeps its sessions' recent changes, in the order of their commits.
type Feeder interface {
	// Cursor returns the place after the newest change.
	Cursor(ctx context.Context) (string, error)
	// Changes returns up to limit changes that come after a cursor. If there are none, it waits for one.
	// A limit of zero leaves the number to the store.
	Changes(ctx context.Context, cursor string, limit int) ([]Change, error)
}

// Change is a creation, a deletion, or a batch that changed a session's state, name, title, labels, runs or requests.
type Change struct {
	// Cursor is the place after it.
	Cursor string
	// Kind is created, changed or deleted.
	Kind messages.ChangeKind
	// Session has the id, name, labels and state as of the change. The rest may be newer, or absent if it is gone.
	Session *messages.SessionInfo
	// OldLabels are those that it had before the change, and none for a creation.
	OldLabels map[string]string

	_ [0]func() // Not comparable, so that it may gain any field.
}

// Searcher is a store with a full-text index of the messages and replies. The index may lag behind the logs.
type Searcher interface {
	// Search takes any text as the query. One with no words matches nothing.
	// A page token must tell nothing of the match after its page, which may be another tenant's.
	Search(ctx context.Context, request *messages.SearchRequest) (*messages.SearchResponse, error)
}

// Keeper is a store that remembers the keys of commands, so that they are safe to repeat.
type Keeper interface {
	// Commanded returns a session's first CommandDone with this key, or nil.
	Commanded(ctx context.Context, id, key string) (*messages.CommandDone, error)
	// Pin stores a value for a key of the whole store, unless it has one, and returns the one that it has.
	// It outlives any session. An empty value stores nothing.
	Pin(ctx context.Context, key, value string) (string, error)
}

// Drafter is a store that takes a new session's log in several batches, so that a large import need not be in memory.
//
// The batches have the same Draft, which is never used again, and follow each other from event 1. Any other
// is ErrSequence, and none is tried twice. No call sees them until the last, which alone has an Info and a
// Checkpoint. That one creates the session with all of their events, or is rejected, as a single batch would be.
// Two drafts may be for the same session, and then the one that ends second is ErrSequence.
type Drafter interface {
	// Discard frees what is stored of a draft, now or later, unless it has become a session.
	// The store must also free by itself the drafts of a runtime that has stopped.
	Discard(ctx context.Context, draft string) error
}
