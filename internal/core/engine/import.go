package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// draftBytes is about how much of an import one commit has, and so the most that another session waits behind.
const draftBytes = 1 << 20

// Import stores the log of a new session, whole or not at all. No actor has a part in that, as nothing else can reach the session yet.
func (e *Engine) Import(ctx context.Context, in *archive.Import) error {
	_, err := e.makeOnce(ctx, in.Command, &intent{New: in.Info.GetId()},
		func(ctx context.Context, id string, _ *messages.CommandDone) (*messages.SessionInfo, error) {
			open, cancel := e.whileOpen(ctx)
			defer cancel()
			err := e.deps.Try(func() error { return appendWhole(open, e.Store, in) })
			if errors.Is(err, store.ErrNameTaken) {
				return nil, fault.NameTaken(in.Info.GetName())
			} else if err != nil {
				return nil, e.StoreError(ctx, err, id)
			}
			// A node lets the session go when it wakes. If this fails, the next call wakes it.
			_ = e.Wake(ctx, id)
			return in.Info, nil
		})
	return err
}

// appendWhole stores a large log as a draft. A store that has no drafts gets it as one batch.
func appendWhole(ctx context.Context, s store.Store, in *archive.Import) (err error) {
	drafter, _ := optional.Of[store.Drafter](s)
	batch, size, created := store.Batch{Session: in.Info.GetId(), Epoch: 1}, 0, false
	defer func() {
		if !created && batch.Draft != "" {
			// If this fails too, the store finds the draft later.
			_ = drafter.Discard(ctx, batch.Draft)
		}
	}()
	for page, err := range in.Pages {
		if err != nil {
			return err
		}
		batch.Events, size = append(batch.Events, page...), size+event.Size(page)
		switch {
		case drafter != nil && size >= draftBytes:
			batch.Draft = cmp.Or(batch.Draft, rand.Text())
			if err := s.Append(ctx, []store.Batch{batch})[0]; err != nil {
				return err
			}
			batch.Events, size = nil, 0
		case size > archive.MaxBytes:
			return fault.New(fault.Limit, "the export would take over %d MiB of memory, as this store is no store.Drafter and needs it in one batch", archive.MaxBytes>>20)
		}
	}
	batch.Events, batch.Info, batch.Checkpoint = append(batch.Events, in.Ending...), in.Info, in.Checkpoint
	err = s.Append(ctx, []store.Batch{batch})[0]
	created = err == nil
	return err
}
