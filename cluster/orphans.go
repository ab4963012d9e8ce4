package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	adoptAtOnce = 8
	// homelessPause is the time between two searches for a node that has a session's agent and folder.
	homelessPause = 2 * time.Second
)

// homeless is a session that no node could host.
type homeless struct {
	retry time.Time
	// seq is where its log ended when this node last put it in order.
	seq uint64
}

// adoptOrphans finds owners for the unfinished sessions that have none, so that a failover
// needs no client. Every node does so: the database lets only one placement win.
func (m *member) adoptOrphans() {
	var known map[string]homeless
	for pause(m.Life, pollMembers, nil) {
		orphans, err := within(m.Life, m.patience(), func(ctx context.Context) ([]*messages.SessionInfo, error) { return m.db.Orphans(ctx, 0) })
		if err != nil {
			continue
		}
		rand.Shuffle(len(orphans), func(i, j int) { orphans[i], orphans[j] = orphans[j], orphans[i] })
		var (
			group errgroup.Group
			mu    sync.Mutex
			still = map[string]homeless{}
		)
		group.SetLimit(adoptAtOnce)
		for _, session := range orphans {
			group.Go(func() error {
				h := m.adoptOrphan(session, known[session.GetId()])
				mu.Lock()
				defer mu.Unlock()
				still[session.GetId()] = h
				return nil
			})
		}
		_ = group.Wait()
		known = still
	}
}

func (m *member) adoptOrphan(session *messages.SessionInfo, h homeless) homeless {
	if time.Now().Before(h.retry) || m.Life.Err() != nil || m.network.owner(session.GetId()) != nil {
		return h
	}
	_, err := m.rehome(m.Life, session)
	if !errors.Is(err, fault.LaunchFailed) {
		return h
	}
	if h.retry.IsZero() {
		m.logger.Warn("a session waits for a node that can host it", "session", session.GetId(), "agent", session.GetAgent(), "cwd", session.GetCwd())
	}
	h.retry = time.Now().Add(homelessPause)
	// Even with no node to host the session, the run that was in progress must be ended.
	if l := m.held.Load(); l != nil && h.seq != session.GetLastSeq() {
		if _, err := l.visit(session.GetId(), nil); err == nil {
			h.seq = session.GetLastSeq()
		}
	}
	return h
}
