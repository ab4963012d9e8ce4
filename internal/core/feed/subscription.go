package feed

import (
	"context"
	"errors"
	"slices"
	"weak"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// backlog is how many bytes may wait for one subscriber, besides the newest batch.
	backlog = 2 << 20
	// pageBytes is how much is read from the store at once. Small events take some six times that in memory.
	pageBytes = 128 << 10
)

// Subscription is one reader's view of one session. It is for one goroutine.
type Subscription struct {
	hub          *Hub
	topic        *topic
	live, waiter bool
	signal       chan struct{}

	// The hub's mutex guards these. The queue has adjacent events that were published.
	queue []*messages.Event
	size  int
	err   error
	// page is what Read last gave events from. To hold it lets the others find it.
	page *page
}

// read is a read of the store, for which other subscribers wait.
type read struct {
	after uint64
	done  chan struct{}
	// err is the store's own failure, and is set before done is closed.
	err error
}

var errAbandoned = errors.New("the read was abandoned")

func (s *Subscription) push(events []*messages.Event, size int) {
	if !s.live {
		return
	}
	if s.size > backlog || !adjacent(s.queue, events) {
		s.queue, s.size = nil, 0
	}
	s.queue, s.size = append(s.queue, events...), s.size+size
}

// Read returns adjacent events that follow one, and none if there are none yet. known is the last event that
// the caller knows to exist. The store is asked only for what nobody has in memory, and by one subscriber at a time.
func (s *Subscription) Read(ctx context.Context, from store.Store, after, known uint64) ([]*messages.Event, error) {
	t := s.topic
	for failure := error(nil); ; {
		s.hub.mu.Lock()
		events, through := s.inMemory(after)
		// A session that was deleted, or a store that was closed, may have published its last events before a read failed.
		if len(events) > 0 || after >= known && t.caughtUp(after) {
			s.hub.mu.Unlock()
			return events, nil
		}
		if failure != nil {
			s.hub.mu.Unlock()
			return nil, failure
		}
		r, changes := t.reading, t.changes
		if r != nil {
			s.hub.mu.Unlock()
			select {
			case <-r.done:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			if r.after == after {
				failure = r.err
			}
			continue
		}
		r = &read{after: after, done: make(chan struct{})}
		t.reading = r
		s.hub.mu.Unlock()
		if events, failure = s.load(ctx, from, r, through, changes); failure == nil {
			return events, nil
		}
	}
}

// inMemory returns the events that follow one. With none, it returns how far the store must be read, or zero.
func (s *Subscription) inMemory(after uint64) (events []*messages.Event, through uint64) {
	if len(s.queue) > 0 && s.queue[0].GetSeq() <= after+1 {
		events, s.queue, s.size = following(s.queue, after), nil, 0
	}
	if len(events) == 0 {
		events = slices.Clone(following(s.topic.tail, after))
	}
	if s.page = nil; len(events) > 0 {
		return events, 0
	}
	if s.page, through = s.topic.pageAfter(after); s.page != nil {
		return slices.Clone(following(s.page.events, after)), 0
	}
	return nil, before(s.queue, after, through)
}

func (s *Subscription) load(ctx context.Context, from store.Store, r *read, through uint64, changes int) (events []*messages.Event, err error) {
	t := s.topic
	// A store that panics must not leave the others waiting.
	err = errAbandoned
	defer func() {
		s.hub.mu.Lock()
		defer s.hub.mu.Unlock()
		switch {
		case err != nil && ctx.Err() == nil:
			r.err = err
		case err != nil:
		case len(events) > 0:
			s.page = &page{slices.Clone(events)}
			t.pages = append(t.pages, weak.Make(s.page))
		case t.changes == changes:
			t.endsBy(r.after)
		}
		t.reading = nil
		close(r.done)
	}()
	return from.Read(ctx, t.session, store.Range{After: r.after, Through: through, Bytes: pageBytes})
}

// Wait returns once events may follow one. The subscription's error comes after all its events.
func (s *Subscription) Wait(ctx context.Context, after uint64) error {
	for {
		s.hub.mu.Lock()
		caughtUp, err := s.topic.caughtUp(after), s.err
		s.hub.mu.Unlock()
		if !caughtUp {
			return nil
		}
		if err != nil {
			return err
		}
		select {
		case <-s.signal:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Take returns the published events that are waiting, and does not wait for any.
func (s *Subscription) Take() []*messages.Event {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	events := s.queue
	s.queue, s.size = nil, 0
	return events
}

// Close lets go of the subscription.
func (s *Subscription) Close() { s.hub.remove(s) }
