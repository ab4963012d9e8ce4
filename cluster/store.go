package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/storage/pg"
	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// patience is how long a call waits for the database. It is long enough for any outage that the lease survives.
func (m *member) patience() time.Duration { return max(m.share(fenceAfter), 5*time.Second) }

// persist tries a call again until the database has answered it.
func persist[T any](ctx context.Context, patience time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// When patience ends, the database's last error says more than the context's.
	var last error
	result, _ := retry(ctx, 20*time.Millisecond, func() (result T, _ error) {
		result, last = call(ctx)
		if answered(last) {
			return result, backoff.Permanent(last)
		}
		return result, last
	})
	return result, last
}

// answered reports whether an error is the database's answer, which another try would get too.
func answered(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrCursor) ||
		errors.Is(err, rows.ErrDamaged) || errors.Is(err, fault.Invalid)
}

// patient is a store that sits out a short outage. Append is left as it is: the writer tries that again itself.
type patient struct {
	pg.Store
	limit time.Duration
	count func(context.Context) (int, error)
}

func (m *member) patient(s pg.Store) patient { return patient{s, m.patience(), m.db.Count} }

// Count is for the metrics.
func (p patient) Count(ctx context.Context) (int, error) { return p.count(ctx) }

func (p patient) Claim(ctx context.Context, id string) (store.Claim, error) {
	return persist(ctx, p.limit, func(ctx context.Context) (store.Claim, error) { return p.Store.Claim(ctx, id) })
}

func (p patient) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	return persist(ctx, p.limit, func(ctx context.Context) ([]*messages.Event, error) { return p.Store.Read(ctx, id, r) })
}

func (p patient) Keyed(ctx context.Context, id, key string) (uint64, error) {
	return persist(ctx, p.limit, func(ctx context.Context) (uint64, error) { return p.Store.Keyed(ctx, id, key) })
}

func (p patient) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	return persist(ctx, p.limit, func(ctx context.Context) (*messages.SessionInfo, error) { return p.Store.Find(ctx, idOrName) })
}

func (p patient) List(ctx context.Context, q store.Query) ([]*messages.SessionInfo, error) {
	return persist(ctx, p.limit, func(ctx context.Context) ([]*messages.SessionInfo, error) { return p.Store.List(ctx, q) })
}

func (p patient) ListState(ctx context.Context, q store.Query, state messages.SessionState) ([]*messages.SessionInfo, error) {
	return persist(ctx, p.limit, func(ctx context.Context) ([]*messages.SessionInfo, error) { return p.Store.ListState(ctx, q, state) })
}

func (p patient) Search(ctx context.Context, request *messages.SearchRequest) (*messages.SearchResponse, error) {
	return persist(ctx, p.limit, func(ctx context.Context) (*messages.SearchResponse, error) { return p.Store.Search(ctx, request) })
}

func (p patient) Commanded(ctx context.Context, id, key string) (*messages.CommandDone, error) {
	return persist(ctx, p.limit, func(ctx context.Context) (*messages.CommandDone, error) { return p.Store.Commanded(ctx, id, key) })
}

func (p patient) Pin(ctx context.Context, key, value string) (string, error) {
	return persist(ctx, p.limit, func(ctx context.Context) (string, error) { return p.Store.Pin(ctx, key, value) })
}

func (p patient) Cursor(ctx context.Context) (string, error) {
	return persist(ctx, p.limit, p.Store.Cursor)
}

// Changes may wait for any time, so its patience begins anew with each outage.
func (p patient) Changes(ctx context.Context, cursor string, limit int) ([]store.Change, error) {
	for {
		changes, err := p.Store.Changes(ctx, cursor, limit)
		if err == nil || answered(err) || !pause(ctx, pollMembers, nil) {
			return changes, err
		}
		if _, err := p.Cursor(ctx); err != nil {
			return nil, err
		}
	}
}

func (p patient) Delete(ctx context.Context, id string, epoch uint64) error {
	tries := 0
	_, err := persist(ctx, p.limit, func(ctx context.Context) (struct{}, error) {
		tries++
		return struct{}{}, p.Store.Delete(ctx, id, epoch)
	})
	if tries > 1 && errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// fenced is the store of one lease. When the lease ends, so does every call, whether or not the
// database can be reached. A failed claim or read is reported as having had no effect.
// A failed write is reported as in doubt, since an earlier try may have got through.
type fenced struct {
	patient
	lease context.Context
	// notify is told of each commit, as a [committed].
	notify func(any)
}

func moved(code messages.FailureCode) error {
	return fmt.Errorf("%w: %w", fault.New(code, "this node no longer serves the session"), store.ErrFenced)
}

func guard[T any](ctx, lease context.Context, code messages.FailureCode, call func(context.Context) (T, error)) (result T, err error) {
	if lease.Err() != nil {
		return result, moved(code)
	}
	ctx, cancel := either(ctx, lease)
	defer cancel()
	if result, err = call(ctx); err != nil && (lease.Err() != nil || errors.Is(err, store.ErrFenced)) {
		err = moved(code)
	}
	return result, err
}

func (f fenced) Append(ctx context.Context, batches []store.Batch) []error {
	errs, over := guard(ctx, f.lease, fault.Unavailable, func(ctx context.Context) ([]error, error) { return f.patient.Append(ctx, batches), nil })
	if over != nil {
		errs = make([]error, len(batches))
	}
	written := make(committed, 0, len(batches))
	for i, err := range errs {
		if over != nil || err != nil && (f.lease.Err() != nil || errors.Is(err, store.ErrFenced)) {
			errs[i] = moved(fault.Unavailable)
		} else if err == nil {
			written = append(written, batches[i])
		}
	}
	f.notify(written)
	return errs
}

func (f fenced) Delete(ctx context.Context, id string, epoch uint64) error {
	_, err := guard(ctx, f.lease, fault.Unavailable, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, f.patient.Delete(ctx, id, epoch)
	})
	return err
}

func (f fenced) Claim(ctx context.Context, id string) (store.Claim, error) {
	return guard(ctx, f.lease, fault.Closed, func(ctx context.Context) (store.Claim, error) { return f.patient.Claim(ctx, id) })
}

func (f fenced) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	return guard(ctx, f.lease, fault.Closed, func(ctx context.Context) ([]*messages.Event, error) { return f.patient.Read(ctx, id, r) })
}

func (f fenced) Keyed(ctx context.Context, id, key string) (uint64, error) {
	return guard(ctx, f.lease, fault.Closed, func(ctx context.Context) (uint64, error) { return f.patient.Keyed(ctx, id, key) })
}

func (f fenced) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	return guard(ctx, f.lease, fault.Closed, func(ctx context.Context) (*messages.SessionInfo, error) { return f.patient.Find(ctx, idOrName) })
}

func (f fenced) Commanded(ctx context.Context, id, key string) (*messages.CommandDone, error) {
	return guard(ctx, f.lease, fault.Closed, func(ctx context.Context) (*messages.CommandDone, error) { return f.patient.Commanded(ctx, id, key) })
}

// Pin may have been stored though it failed, but the same request pins the same again.
func (f fenced) Pin(ctx context.Context, key, value string) (string, error) {
	return guard(ctx, f.lease, fault.Closed, func(ctx context.Context) (string, error) { return f.patient.Pin(ctx, key, value) })
}
