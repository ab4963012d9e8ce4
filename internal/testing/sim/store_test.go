package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

var errStore = errors.New("the disk says no")

// faultyStore is a host's way to the disk. Anything can happen before a call takes effect, and before it returns.
type faultyStore struct {
	*memory
	sim *simulation
}

func (f faultyStore) Append(ctx context.Context, batches []store.Batch) []error {
	s := f.sim
	unpad(batches)
	f.interlude()
	if s.strikes(storeIsDown) {
		s.storeBack = s.now.Add(pick(s, time.Second, 8*time.Second))
	}
	errs := slices.Repeat([]error{errStore}, len(batches))
	for i := range batches {
		if !f.down() && !s.strikes(commitFails) {
			if errs[i] = f.memory.Append(ctx, batches[i:i+1])[0]; s.strikes(commitLosesAck) {
				errs[i] = errStore
			}
			if b := batches[i]; b.Draft != "" && b.Info != nil && errs[i] == nil {
				s.count("path", "a draft becomes a session")
			}
		}
	}
	if batches[0].Draft != "" {
		f.midway()
	}
	f.interlude()
	return errs
}

func (f faultyStore) interlude() {
	s := f.sim
	if s.strikes(calleePanics) {
		panic(injected)
	}
	s.host.doomed = s.host.doomed || s.strikes(crashAtCommit)
	s.yield()
}

// midway is a moment that is too rare for the other crashes to meet often.
func (f faultyStore) midway() { f.sim.host.doomed = f.sim.host.doomed || f.sim.strikes(crashMidway) }

func (f faultyStore) down() bool { return f.sim.host.dead || f.sim.now.Before(f.sim.storeBack) }

func attempt[T any](f faultyStore, call func() (T, error)) (none T, _ error) {
	if f.down() || f.sim.strikes(storeCallFails) {
		return none, errStore
	}
	result, err := call()
	if f.sim.yield(); f.sim.strikes(storeCallFails) {
		return none, errStore
	}
	return result, err
}

func (f faultyStore) Claim(ctx context.Context, id string) (store.Claim, error) {
	f.sim.ledger(id).folder.unknown = false
	return attempt(f, func() (store.Claim, error) { return f.memory.Claim(ctx, id) })
}

func (f faultyStore) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	if f.sim.oneIn(4) {
		r.Bytes = 200
	}
	page, err := attempt(f, func() ([]*messages.Event, error) { return f.memory.Read(ctx, id, r) })
	if err != nil {
		f.sim.ledger(id).folder.unknown = true
	}
	return page, err
}

func (f faultyStore) Keyed(ctx context.Context, id, key string) (uint64, error) {
	return attempt(f, func() (uint64, error) { return f.memory.Keyed(ctx, id, key) })
}

func (f faultyStore) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	return attempt(f, func() (*messages.SessionInfo, error) { return f.memory.Find(ctx, idOrName) })
}

func (f faultyStore) List(ctx context.Context, q store.Query) ([]*messages.SessionInfo, error) {
	return attempt(f, func() ([]*messages.SessionInfo, error) { return f.memory.List(ctx, q) })
}

func (f faultyStore) Delete(ctx context.Context, id string, epoch uint64) error {
	_, err := attempt(f, func() (any, error) {
		err := f.memory.Delete(ctx, id, epoch)
		if err == nil {
			f.sim.ledger(id).deleted()
		}
		return nil, err
	})
	return err
}
