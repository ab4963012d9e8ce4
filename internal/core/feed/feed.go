// Package feed hands committed events to subscribers. It never blocks a session,
// and holds little for a subscriber that is slow: that one reads the store instead.
package feed

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// backlog is how many bytes may wait for one subscriber, besides the newest batch.
const backlog = 2 << 20

// Hub connects sessions to their subscribers. The zero value is ready to use.
type Hub struct {
	// Shared says that other nodes write to the store too. Such a hub outlives any one set of actors.
	Shared bool

	mu       sync.Mutex
	sessions map[string][]*Subscription
	closed   error
}

// Subscription is one reader's view of one session.
type Subscription struct {
	hub     *Hub
	session string
	waiter  bool
	signal  chan struct{}

	// The hub's mutex guards these.
	events []*messages.Event
	size   int
	missed bool
	err    error
	// head is the number of the last event that the subscription knows to exist.
	head uint64
}

// Subscribe collects what a session publishes from now on. A waiter is someone who
// waits for a run, and must hear if the session breaks.
func (h *Hub) Subscribe(session string, waiter bool) *Subscription {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &Subscription{hub: h, session: session, waiter: waiter, signal: make(chan struct{}, 1), err: h.closed}
	if h.sessions == nil {
		h.sessions = map[string][]*Subscription{}
	}
	h.sessions[session] = append(h.sessions[session], s)
	return s
}

// Publish passes on events that are committed.
func (h *Hub) Publish(session string, events []*messages.Event, size int) {
	h.each(session, func(s *Subscription) {
		if s.size > backlog {
			s.events, s.size, s.missed = nil, 0, true
		}
		s.events, s.size = append(s.events, events...), s.size+size
		s.head = max(s.head, events[len(events)-1].GetSeq())
	})
}

// Watched returns the sessions that have subscribers.
func (h *Hub) Watched() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.sessions))
}

// Reached says where a session's log ends in the store, and reports whether any subscriber was behind that.
func (h *Hub) Reached(session string, head uint64) (behind bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.sessions[session] {
		if s.head < head {
			s.events, s.size, s.missed, s.head, behind = nil, 0, true, head, true
			s.wake()
		}
	}
	return behind
}

// Refresh says that the store may hold events that were never published.
func (h *Hub) Refresh(session string) {
	h.each(session, func(s *Subscription) { s.events, s.size, s.missed = nil, 0, true })
}

// Fail ends the waiters of a session that cannot store the end of their runs.
func (h *Hub) Fail(session string, err error) {
	if h.Shared && fault.Moved(err) {
		// The next owner ends the runs.
		return
	}
	h.each(session, func(s *Subscription) {
		if s.waiter {
			s.err = err
		}
	})
}

// End ends every subscription to a session that is gone.
func (h *Hub) End(session string, err error) {
	h.each(session, func(s *Subscription) { s.err = err })
}

// Close ends every subscription, and all later ones.
func (h *Hub) Close(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = err
	for _, subscriptions := range h.sessions {
		for _, s := range subscriptions {
			s.err = err
			s.wake()
		}
	}
}

func (h *Hub) each(session string, change func(*Subscription)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.sessions[session] {
		change(s)
		s.wake()
	}
}

// Next waits until there is something to read. It returns adjacent events, and whether others before them are only
// in the store. The subscription's error comes after all its events.
func (s *Subscription) Next(ctx context.Context) (events []*messages.Event, missed bool, err error) {
	for {
		s.hub.mu.Lock()
		events, missed, err = s.events, s.missed, s.err
		s.events, s.size, s.missed = nil, 0, false
		s.hub.mu.Unlock()
		if len(events) > 0 || missed {
			return events, missed, nil
		}
		if err != nil {
			return nil, false, err
		}
		select {
		case <-s.signal:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
	}
}

// Close lets go of the subscription.
func (s *Subscription) Close() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	others := slices.DeleteFunc(s.hub.sessions[s.session], func(other *Subscription) bool { return other == s })
	if s.hub.sessions[s.session] = others; len(others) == 0 {
		delete(s.hub.sessions, s.session)
	}
}

func (s *Subscription) wake() {
	select {
	case s.signal <- struct{}{}:
	default:
	}
}

// Take returns the events that are waiting, and does not wait for any.
func (s *Subscription) Take() []*messages.Event {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	events := s.events
	s.events, s.size = nil, 0
	return events
}
