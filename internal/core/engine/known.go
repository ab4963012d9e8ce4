package engine

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

type knownKey struct{}

// known is what a handle has learnt of its session, which no later change can undo but a deletion.
type known struct {
	id string
	// run is one that the session has accepted, or zero.
	run uint64
}

// WithKnown spares a prompt to this session, and a watch of this run, the look-up in the index.
// If the session has since been deleted, its actor or its log says so.
func WithKnown(ctx context.Context, id string, run uint64) context.Context {
	return context.WithValue(ctx, knownKey{}, known{id, run})
}

// findKnown is [Reader.Find] for a call that needs only the id, and to know that the log reaches a run.
func (e *Reader) findKnown(ctx context.Context, idOrName string, run uint64) (*messages.SessionInfo, error) {
	if ctx.Value(knownKey{}) == (known{idOrName, run}) && e.Life.Err() == nil {
		return &messages.SessionInfo{Id: idOrName, Name: idOrName, LastSeq: run}, nil
	}
	return e.Find(ctx, idOrName)
}
