package cluster

import (
	"context"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// How often the ends of the watched logs are read: often while they grow, and less so while they do not.
// PostgreSQL's NOTIFY would be quicker, but has every commit that sends one wait for the others.
const (
	pollBusy  = 2 * time.Millisecond
	pollQuiet = 50 * time.Millisecond
	pollIdle  = time.Second
)

// followLogs tells this node's subscribers of what other nodes write.
func (m *member) followLogs() {
	heard := time.Now()
	for wait := pollIdle; ; {
		began := time.Now()
		if !pause(m.Life, wait, m.watching) {
			return
		}
		if time.Since(began) < wait {
			// A subscriber is coming.
			wait = pollBusy
			pause(m.Life, wait, nil)
		}
		watched := m.Feed.Watched()
		if len(watched) == 0 {
			heard, wait = time.Now(), min(2*wait, pollIdle)
			continue
		}
		wait = min(wait+wait/2, pollQuiet)
		heads, err := within(m.Life, m.patience(), func(ctx context.Context) (map[string]uint64, error) { return m.db.Heads(ctx, watched) })
		if err == nil {
			heard = time.Now()
		}
		for _, session := range watched {
			switch head, exists := heads[session]; {
			case err != nil:
				if m.Life.Err() == nil && time.Since(heard) > max(m.patience(), m.options.Lease) {
					m.Feed.Fail(session, fault.InStore(err))
				}
			case !exists:
				m.Feed.End(session, fault.NoSession(session))
			case m.Feed.Reached(session, head):
				wait = pollBusy
			}
		}
	}
}
