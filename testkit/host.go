package testkit

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agentruntime/agentruntime/store"
)

// A runtime never retries a fenced write, so a crashed one closes without the clock being advanced.
var errKilled = fmt.Errorf("the host was killed: %w", store.ErrFenced)

// host is one runtime's way to the store, which a crash cuts.
type host struct {
	*Store
	alive context.Context
	kill  context.CancelFunc
}

func newHost(s *Store) *host {
	alive, kill := context.WithCancel(context.Background())
	return &host{Store: s, alive: alive, kill: kill}
}

// offered hides the optional interfaces where the runtime would do harm by trusting them. A call that
// the wrapped store lacks fails by itself, but [store.Indexer] and [store.Drafter] are also promises about Append.
func (h *host) offered() store.Store {
	_, indexes := h.inner.(store.Indexer)
	_, feeds := h.inner.(store.Feeder)
	_, searches := h.inner.(store.Searcher)
	_, keeps := h.inner.(store.Keeper)
	drafter, drafts := h.inner.(store.Drafter)
	switch {
	case indexes && drafts:
		return draftingHost{h, drafter}
	case indexes:
		return h
	case feeds || searches || keeps:
		return struct {
			store.Store
			store.Feeder
			store.Searcher
			store.Keeper
		}{h, h, h, h}
	}
	return struct{ store.Store }{h}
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

func (h *host) Pin(ctx context.Context, key, value string) (string, error) {
	if h.alive.Err() != nil {
		return "", errKilled
	}
	return h.Store.Pin(ctx, key, value)
}

// draftingHost is a host whose store takes drafts.
type draftingHost struct {
	*host
	drafter store.Drafter
}

func (h draftingHost) Discard(ctx context.Context, draft string) error {
	if h.alive.Err() != nil {
		return errKilled
	}
	return h.drafter.Discard(ctx, draft)
}

// hostClock is one runtime's way to the clock. Its timers end with it, so that a test
// that waits for a timer after a crash never takes an old one for the new runtime's.
type hostClock struct {
	*Clock
	mu    sync.Mutex
	stops []func() bool
}

func (c *hostClock) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stop = c.Clock.AfterFunc(d, f)
	c.stops = append(c.stops, stop)
	return stop
}

func (c *hostClock) stopAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, stop := range c.stops {
		stop()
	}
}
