package engine

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/singleflight"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/sched"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Reader serves the requests that need no actor, and so any node of a cluster can.
type Reader struct {
	// Life ends when the runtime has closed.
	Life   context.Context
	Store  store.Store
	Feed   *feed.Hub
	Limits limits.Limits
	// Clock times the heartbeats. If it is nil, the system's does.
	Clock sched.Clock

	keyed singleflight.Group
}

// Find returns a session's entry in the index, without waking it.
func (e *Reader) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	if e.Life.Err() != nil {
		return nil, fault.RuntimeClosed()
	}
	if !storable(idOrName) {
		return nil, fault.NoSession(idOrName)
	}
	info, err := e.Store.Find(ctx, idOrName)
	fillState(info)
	return info, e.StoreError(ctx, err, idOrName)
}

// whileOpen returns a context that also ends when the runtime closes.
func (e *Reader) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(e.Life, cancel)
	return ctx, func() { stop(); cancel() }
}

// StoreError turns an error from a read of the store into the caller's.
func (e *Reader) StoreError(ctx context.Context, err error, session string) error {
	switch _, typed := errors.AsType[*messages.Failure](err); {
	case err == nil || typed:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case e.Life.Err() != nil:
		return fault.RuntimeClosed()
	case errors.Is(err, store.ErrNotFound):
		return fault.NoSession(session)
	}
	return fault.InStore(err)
}

// storable reports whether every store can hold the text in its index.
func storable(text string) bool {
	return strings.ToValidUTF8(text, "") == text && !strings.Contains(text, "\x00")
}
