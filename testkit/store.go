package testkit

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

var errInjected = errors.New("the test made the store fail")

// Store wraps a store, and makes it fail on demand. A fault applies to the batches
// that hold an event matching its pattern. The empty [messages.Event] matches all.
//
// It has the methods of [store.Indexer], [store.Feeder], [store.Searcher] and [store.Keeper].
// Those that the wrapped store lacks fail, and name the interface.
type Store struct {
	t     testing.TB
	inner store.Store

	mu        sync.Mutex
	failed    []proto.Message
	unacked   []proto.Message
	holds     []heldAppend
	failReads bool
	commits   map[string][]uint64
}

type heldAppend struct {
	pattern proto.Message
	hold    *Hold
}

// NewStore wraps a store, which the caller closes.
func NewStore(t testing.TB, inner store.Store) *Store {
	return &Store{t: t, inner: inner, commits: map[string][]uint64{}}
}

// FailAppends rejects matching batches, until [Store.Heal].
func (s *Store) FailAppends(pattern proto.Message) {
	s.change(func() { s.failed = append(s.failed, asEvent(pattern)) })
}

// LoseAcks writes matching batches and reports that it failed, until [Store.Heal].
func (s *Store) LoseAcks(pattern proto.Message) {
	s.change(func() { s.unacked = append(s.unacked, asEvent(pattern)) })
}

// FailReads makes every call fail but Append, Claim and Delete, until [Store.Heal].
func (s *Store) FailReads() { s.change(func() { s.failReads = true }) }

// Heal ends every failure. Holds stay.
func (s *Store) Heal() { s.change(func() { s.failed, s.unacked, s.failReads = nil, nil, false }) }

// Hold holds the next append that has a matching batch, before anything of it is written.
func (s *Store) Hold(pattern proto.Message) *Hold {
	hold := newHold(s.t, "an append of "+describe(asEvent(pattern)))
	s.change(func() { s.holds = append(s.holds, heldAppend{pattern, hold}) })
	return hold
}

// Together reports whether two events of a session were written in one batch.
func (s *Store) Together(session string, a, b *messages.Event) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, _ := slices.BinarySearch(s.commits[session], a.GetSeq())
	second, _ := slices.BinarySearch(s.commits[session], b.GetSeq())
	return first == second && first < len(s.commits[session])
}

// Append implements [store.Store].
func (s *Store) Append(ctx context.Context, batches []store.Batch) []error {
	errs := make([]error, len(batches))
	var passed []store.Batch
	var places []int
	for i, batch := range batches {
		if hold := s.takeHold(batch); hold != nil && !hold.wait(ctx, nil) || s.applies(&s.failed, batch) {
			errs[i] = errInjected
			continue
		}
		passed, places = append(passed, batch), append(places, i)
	}
	if len(passed) == 0 {
		return errs
	}
	for i, err := range s.inner.Append(ctx, passed) {
		if batch := passed[i]; err == nil {
			last := batch.Events[len(batch.Events)-1].GetSeq()
			s.change(func() { s.commits[batch.Session] = append(s.commits[batch.Session], last) })
			if s.applies(&s.unacked, batch) {
				err = errInjected
			}
		}
		errs[places[i]] = err
	}
	return errs
}

// Claim implements [store.Store].
func (s *Store) Claim(ctx context.Context, id string) (store.Claim, error) {
	return s.inner.Claim(ctx, id)
}

// Read implements [store.Store].
func (s *Store) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	if s.unreadable() {
		return nil, errInjected
	}
	return s.inner.Read(ctx, id, r)
}

// Keyed implements [store.Store].
func (s *Store) Keyed(ctx context.Context, id, key string) (uint64, error) {
	if s.unreadable() {
		return 0, errInjected
	}
	return s.inner.Keyed(ctx, id, key)
}

// Find implements [store.Store].
func (s *Store) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	if s.unreadable() {
		return nil, errInjected
	}
	return s.inner.Find(ctx, idOrName)
}

// List implements [store.Store].
func (s *Store) List(ctx context.Context, q store.Query) ([]*messages.SessionInfo, error) {
	if s.unreadable() {
		return nil, errInjected
	}
	return s.inner.List(ctx, q)
}

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, id string, epoch uint64) error {
	return s.inner.Delete(ctx, id, epoch)
}

func (s *Store) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Store) unreadable() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failReads
}

func (s *Store) applies(patterns *[]proto.Message, batch store.Batch) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(matching(batch.Events, *patterns...)) > 0
}

func (s *Store) takeHold(batch store.Batch) *Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, held := range s.holds {
		if len(matching(batch.Events, held.pattern)) > 0 {
			s.holds = slices.Delete(s.holds, i, i+1)
			return held.hold
		}
	}
	return nil
}
