// Package store defines where sessions are kept. Package sqlite is the embedded
// implementation, and package storetest checks any other.
package store

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/messages"
)

// A store's errors wrap these where they apply. The runtime tries again after any other.
var (
	// ErrNotFound means that there is no such session.
	ErrNotFound = errors.New("no such session")
	// ErrNameTaken means that another session has the name.
	ErrNameTaken = errors.New("the session name is taken")
	// ErrFenced means that the session was claimed again since this epoch was given out.
	ErrFenced = errors.New("the session has a newer owner")
	// ErrSequence means that a batch does not go on where the log ends.
	ErrSequence = errors.New("the events do not follow the log")
)

// Store keeps a log of events for each session, and an index of the sessions.
// It is safe for concurrent use, and neither keeps nor changes the messages that it is given.
// Only Find takes a name, and an unknown session is ErrNotFound everywhere. Names, labels and
// keys may be any UTF-8 text without NUL, and are compared as bytes.
//
// The interface never gains a method. A store may also be an [Indexer], a [Feeder], a [Searcher], a
// [Keeper] or a [Drafter]. The runtime uses these two if a store has them, for its Backup and for the metric of stored sessions:
//
//	Backup(context.Context, io.Writer) error
//	Count(context.Context) (int, error)
type Store interface {
	// Append writes batches of different sessions, durably, in as few transactions as it can.
	// It returns an error or nil for each. A batch is written whole or not at all, and one
	// that is rejected fails no other.
	//
	// A batch whose epoch is current and whose last event equals the log's last was written by an
	// earlier try: it succeeds and changes nothing. Another event with that number is ErrSequence.
	Append(ctx context.Context, batches []Batch) []error

	// Claim makes the caller the only writer of a session, by moving it to a new epoch.
	Claim(ctx context.Context, id string) (Claim, error)

	// Read returns adjacent events from a range, oldest first, and none only if the range holds none.
	Read(ctx context.Context, id string, r Range) ([]*messages.Event, error)

	// Keyed returns the sequence number of the user message with this key, or zero.
	// If several have it, that is the first.
	Keyed(ctx context.Context, id, key string) (uint64, error)

	// Find returns the session with this id, or failing that with this name. Here and in List,
	// a session whose entry is damaged is returned with a failed execution that says so.
	Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error)

	// List returns sessions in the byte order of their names.
	List(ctx context.Context, q Query) ([]*messages.SessionInfo, error)

	// Delete removes a session and all that is stored for it, if the epoch is current.
	Delete(ctx context.Context, id string, epoch uint64) error
}

// Batch is what one session commits at once.
type Batch struct {
	// Session is the session's id.
	Session string
	// Epoch comes from the newest claim. A new session chooses its own, which may be any number.
	Epoch uint64
	// Events are numbered without gaps, and there is at least one. If the first is number 1,
	// the batch creates the session, and needs Info. Each user message that has a key is indexed by it.
	Events []*messages.Event
	// Info replaces the session's entry in the index. The name and labels change only in an [Indexer].
	// If Info is nil the entry stays, but for LastSeq and UpdateTime, which always follow the last event.
	// Large open requests are in it by their ids alone, and the runtime reads the rest from its RequestEvents.
	Info *messages.SessionInfo
	// Unfinished says whether the session must be woken after a restart.
	Unfinished bool
	// Checkpoint, unless it is nil, replaces the stored one. It is opaque to the store.
	Checkpoint []byte
	// Draft is set only for a [Drafter], on the batches of a new session that is too large for one.
	Draft string
}

// Claim is the right to write a session's log, and what is needed to go on with it.
type Claim struct {
	Epoch   uint64
	LastSeq uint64
	// Checkpoint is the newest one, or nil.
	Checkpoint []byte
}

// Range selects events by sequence number.
type Range struct {
	// After is the number before the first event wanted.
	After uint64
	// Through is the last event wanted. Zero means the end of the log.
	Through uint64
	// Bytes is about how much to read, encoded: the read ends soon after it. Zero means 1 MiB.
	Bytes int
	// Backward takes the end of a range that is larger than Bytes, instead of its start.
	Backward bool
}

// Query selects sessions.
type Query struct {
	// Labels must all be on a session.
	Labels map[string]string
	// Unfinished selects only the sessions whose last batch said so.
	Unfinished bool
	// After is the name at which the previous page ended.
	After string
	// Limit is the most to return. Zero means no limit.
	Limit int
}
