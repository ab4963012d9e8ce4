package feed

import (
	"sync"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// pieceBytes bounds what a subscriber is given at once, and so what it can hold that is its own.
const pieceBytes = 256 << 10

// Cut splits off the events that a subscriber is to get first. A large event comes alone,
// so that it is the same piece for all, wherever each began.
func Cut(events []*messages.Event) (piece, rest []*messages.Event) {
	size := 0
	for i := range events {
		if size += event.Size(events[i : i+1]); size > pieceBytes {
			n := max(i, 1)
			return events[:n:n], events[n:]
		}
	}
	return events, nil
}

// Share lets the subscribers that hold the same piece at the same time have one copy of what is made from it.
// The zero value is ready to use.
type Share[V any] struct {
	mu   sync.Mutex
	held map[pieceKey]*made[V]
}

type pieceKey struct {
	first, last *messages.Event
	count       int
}

type made[V any] struct {
	value   func() (V, error)
	holders int
}

// Use calls use with what build makes of a piece, which is not empty. Neither may change what it is given.
func (s *Share[V]) Use(piece []*messages.Event, build func() (V, error), use func(V) error) error {
	key := pieceKey{piece[0], piece[len(piece)-1], len(piece)}
	s.mu.Lock()
	m := s.held[key]
	if m == nil {
		if s.held == nil {
			s.held = map[pieceKey]*made[V]{}
		}
		m = &made[V]{value: sync.OnceValues(build)}
		s.held[key] = m
	}
	m.holders++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if m.holders--; m.holders == 0 {
			delete(s.held, key)
		}
	}()
	value, err := m.value()
	if err != nil {
		return err
	}
	return use(value)
}
