package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/storage/pg"
)

// lookups are the sessions whose logs are to be looked at before the next round.
type lookups struct {
	wake     chan struct{}
	mu       sync.Mutex
	sessions map[string]bool
}

func newLookups() *lookups {
	return &lookups{wake: make(chan struct{}, 1), sessions: map[string]bool{}}
}

func (l *lookups) add(session string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sessions[session] = true
	signal(l.wake)
}

func (l *lookups) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer clear(l.sessions)
	return slices.Collect(maps.Keys(l.sessions))
}

// followLogs has the owners of the watched sessions notify this node of their commits. Any notice
// may be lost, and any session may move, so each round also asks the database where those logs end.
func (m *member) followLogs() {
	heard, known := time.Now(), map[string]pg.Head{}
	for round := time.Now(); pause(m.Life, time.Until(round), m.lookups.wake); {
		sessions, whole := m.lookups.take(), !time.Now().Before(round)
		if whole {
			sessions, round = m.Feed.Watched(), time.Now().Add(pollMembers)
		}
		switch heads, err := m.heads(sessions); {
		case err == nil:
			m.noteHeads(sessions, heads, known)
			if heard = time.Now(); whole {
				clear(known)
			}
			maps.Copy(known, heads)
		case m.Life.Err() == nil && time.Since(heard) > max(m.patience(), m.options.Lease):
			for _, session := range sessions {
				m.Feed.Fail(session, fault.InStore(err))
			}
		}
	}
}

func (m *member) heads(sessions []string) (map[string]pg.Head, error) {
	if len(sessions) == 0 {
		return nil, nil
	}
	return within(m.Life, m.patience(), func(ctx context.Context) (map[string]pg.Head, error) { return m.db.Heads(ctx, sessions) })
}

func (m *member) noteHeads(sessions []string, heads, known map[string]pg.Head) {
	owned := map[string][]string{}
	for _, session := range sessions {
		head, exists := heads[session]
		if !exists {
			m.Feed.End(session, fault.NoSession(session))
			continue
		}
		if was, ok := known[session]; ok && was.Num != head.Num {
			// Its creation failed, and was tried again under the same id.
			m.Feed.Refresh(session)
		}
		m.Feed.Reached(session, head.LastSeq)
		if head.Node != "" && head.Node != m.options.Address {
			owned[head.Node] = append(owned[head.Node], session)
		}
	}
	for owner, sessions := range owned {
		m.network.notify(follow{owner, sessions})
	}
}
