package testkit

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentruntime/agentruntime/store"
)

// A runtime never retries a fenced write, so a crashed one closes without the clock being advanced.
var errKilled = fmt.Errorf("the host was killed: %w", store.ErrFenced)

// host is one runtime's way to the store, which a crash cuts.
type host struct {
	store.Store
	alive context.Context
	kill  context.CancelFunc
}

func newHost(s store.Store) *host {
	alive, kill := context.WithCancel(context.Background())
	return &host{Store: s, alive: alive, kill: kill}
}

func (h *host) Append(ctx context.Context, batches []store.Batch) []error {
	if h.alive.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(h.alive, cancel)()
		if errs := h.Store.Append(ctx, batches); h.alive.Err() == nil {
			return errs
		}
	}
	return slices.Repeat([]error{errKilled}, len(batches))
}

func (h *host) Claim(ctx context.Context, id string) (store.Claim, error) {
	if h.alive.Err() != nil {
		return store.Claim{}, errKilled
	}
	return h.Store.Claim(ctx, id)
}

func (h *host) Delete(ctx context.Context, id string, epoch uint64) error {
	if h.alive.Err() != nil {
		return errKilled
	}
	return h.Store.Delete(ctx, id, epoch)
}
