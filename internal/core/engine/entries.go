package engine

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// fillRequests reads the open requests that an entry has only the ids of. Where the log is gone
// or damaged the ids stay, so that one session cannot fail a list of all.
func (e *Reader) fillRequests(ctx context.Context, entry *messages.SessionInfo) error {
	wanted := entry.GetRequestEvents()
	if len(wanted) == 0 {
		return nil
	}
	entry.RequestEvents = nil
	var found []*messages.Event
	for len(wanted) > 0 {
		adjacent := 1
		for adjacent < len(wanted) && wanted[adjacent] == wanted[0]+uint64(adjacent) {
			adjacent++
		}
		events, err := e.Store.Read(ctx, entry.GetId(), store.Range{After: wanted[0] - 1, Through: wanted[adjacent-1]})
		switch {
		case errors.Is(err, store.ErrNotFound), errors.Is(err, rows.ErrDamaged), err == nil && len(events) == 0:
			return nil
		case err != nil:
			return err
		}
		found, wanted = append(found, events...), wanted[len(events):]
	}
	state.FillRequests(entry, found)
	return nil
}
