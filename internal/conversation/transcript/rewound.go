package transcript

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Without returns the log that an agent may see, which is as if the rewound runs had never been.
// Their stretch of the log is stepped over unread, so its length costs nothing, and no page spans
// it. What lies outside it, such as a message that had been queued, keeps only its number.
func (l Log) Without(rewinds []*messages.Rewind) Log {
	if len(rewinds) == 0 {
		return l
	}
	return func(ctx context.Context, r store.Range) ([]*messages.Event, error) {
		r, ok := nearestKept(r, rewinds)
		if !ok {
			return nil, nil
		}
		page, err := l(ctx, r)
		page = slices.Clone(page)
		for i, event := range page {
			// The files of a run that was stopped may be listed after the rewind.
			run := event.GetCheckpointTaken().GetAfterRun()
			if state.TakenBack(rewinds, event) || run != 0 && state.TakenBack(rewinds, &messages.Event{Seq: run, Run: run}) {
				page[i] = &messages.Event{Seq: event.GetSeq()}
			}
		}
		return page, err
	}
}

// nearestKept narrows a range to the first stretch between rewinds that a read of it would meet, if there is one.
func nearestKept(r store.Range, rewinds []*messages.Rewind) (store.Range, bool) {
	order := slices.All[[]*messages.Rewind]
	if r.Backward {
		order = slices.Backward
	}
	after, through := r.After, cmp.Or(r.Through, math.MaxUint64)
	for _, rewind := range order(rewinds) {
		before, last := max(rewind.GetFirstSeq(), 1)-1, rewind.GetSeq()
		switch {
		case last <= after || through <= before:
		case r.Backward && through <= last, !r.Backward && after < before:
			through = before
		default:
			after = last
		}
	}
	if r.After = after; through != math.MaxUint64 {
		r.Through = through
	}
	return r, after < through
}

// MarkRewound marks the items of a user's history that have been taken back.
func MarkRewound(items []*messages.HistoryItem, rewinds []*messages.Rewind) {
	for _, item := range items {
		item.Rewound = state.TakenBack(rewinds, &messages.Event{Seq: item.GetSeq(), Run: item.GetRun()})
	}
}
