// Package feed hands committed events to subscribers. It never blocks a session,
// and holds little for a subscriber that is slow: that one reads the store instead.
// The subscribers of a session share its events, whether those were published or read.
package feed

import (
	"slices"
	"sync"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// linger is how long a shared hub goes on watching a session whose last subscriber has left, as a client's next turn brings another.
const linger = 5 * time.Second

// Hub connects sessions to their subscribers. The zero value is ready to use.
type Hub struct {
	// Shared says that other nodes write to the store too. Such a hub outlives any one set of actors.
	// Its owner must keep calling Watched, and tell Reached where those logs end.
	Shared bool
	// Began is told of each session that a shared hub begins to watch, and must not block.
	Began func(session string)

	mu     sync.Mutex
	topics map[string]*topic
	closed error
}

// Subscribe collects what a session publishes from now on. A waiter is someone who
// waits for a run, and must hear if the session breaks.
func (h *Hub) Subscribe(session string, waiter bool) *Subscription {
	return h.add(session, &Subscription{live: true, waiter: waiter, signal: make(chan struct{}, 1)})
}

// Open is Subscribe for a reader that wants only what is stored already. It cannot wait.
func (h *Hub) Open(session string) *Subscription { return h.add(session, &Subscription{}) }

func (h *Hub) add(session string, s *Subscription) *Subscription {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.topics[session]
	if t == nil {
		if h.topics == nil {
			h.topics = map[string]*topic{}
		}
		t = &topic{session: session}
		h.topics[session] = t
	}
	s.hub, s.topic, s.err = h, t, h.closed
	t.subscriptions = append(t.subscriptions, s)
	if h.Shared && s.live && !t.watched {
		t.watched = true
		h.Began(session)
	}
	return s
}

func (h *Hub) remove(s *Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := s.topic
	t.subscriptions = slices.DeleteFunc(t.subscriptions, func(other *Subscription) bool { return other == s })
	if t.watched {
		t.left = time.Now()
	} else if len(t.subscriptions) == 0 && h.topics[t.session] == t {
		delete(h.topics, t.session)
	}
}

// Publish passes on events that are committed. Their size is that of event.Size.
func (h *Hub) Publish(session string, events []*messages.Event, size int) {
	h.change(session, func(t *topic) {
		t.announce(last(events))
		if t.watched {
			t.keep(events, size)
		}
		for _, s := range t.subscriptions {
			s.push(events, size)
		}
	})
}

// Watched returns the sessions that a shared hub must be told about.
func (h *Hub) Watched() (sessions []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for session, t := range h.topics {
		if len(t.subscriptions) == 0 && time.Since(t.left) > linger {
			delete(h.topics, session)
		} else if t.watched {
			sessions = append(sessions, session)
		}
	}
	return sessions
}

// Reached says where a session's log ends in the store.
func (h *Hub) Reached(session string, head uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.topics[session]; t != nil && head > t.head {
		t.announce(head)
		t.wake()
	}
}

// Refresh says that the store may hold events that were never published.
func (h *Hub) Refresh(session string) { h.change(session, (*topic).forget) }

// Fail ends the waiters of a session that cannot store the end of their runs.
func (h *Hub) Fail(session string, err error) {
	if h.Shared && fault.Moved(err) {
		// The next owner ends the runs.
		return
	}
	h.change(session, func(t *topic) {
		for _, s := range t.subscriptions {
			if s.waiter {
				s.err = err
			}
		}
	})
}

// End ends every subscription to a session that is gone.
func (h *Hub) End(session string, err error) {
	h.change(session, func(t *topic) {
		delete(h.topics, session)
		t.fail(err)
	})
}

// Close ends every subscription, and all later ones.
func (h *Hub) Close(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = err
	for _, t := range h.topics {
		t.fail(err)
		t.wake()
	}
}

func (h *Hub) change(session string, change func(*topic)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.topics[session]; t != nil {
		change(t)
		t.wake()
	}
}
