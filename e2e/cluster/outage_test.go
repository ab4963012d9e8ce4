//go:build e2e && linux

package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

var outages = map[string]struct{ begin, end func(*pgtest.Server) error }{
	"restarted": {func(db *pgtest.Server) error { db.Crash(); return nil }, (*pgtest.Server).Up},
	"frozen":    {(*pgtest.Server).Freeze, func(db *pgtest.Server) error { db.Thaw(); return nil }},
}

func TestOutageOfAFewSecondsInterruptsNoTurn(t *testing.T) {
	t.Parallel()
	const defaultLease = 15 * time.Second
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, defaultLease).grow(2)
			s, owner := c.marked("s")
			other := c.other(owner)
			held, agent := s.hold(other), s.agent()
			watcher := must(other.Watch(c.ctx, &messages.WatchRequest{Session: s.name, Run: held, Follow: true}))(t)
			defer func() { _ = watcher.Close() }()
			require.True(t, watcher.Receive())
			events := log(watcher.Msg().GetEvents())

			require.NoError(t, outage.begin(c.db))
			time.Sleep(4 * time.Second) // The outage itself.
			require.NoError(t, outage.end(c.db))

			s.release()
			for watcher.Receive() {
				events = append(events, watcher.Msg().GetEvents()...)
			}
			require.NoError(t, watcher.Err())
			require.Equal(t, s.end(owner, held, completed).lines(), events.lines())
			for i, word := range strings.Fields(events.reply()) {
				require.Equal(t, fmt.Sprint(i), word, "the agent's words are all there, once")
			}
			require.Contains(t, s.ask(other, "next"), kept)
			require.Equal(t, agent, s.agent())
		})
	}
}

func TestOutageLongerThanTheLeaseAcknowledgesNothingAndHeals(t *testing.T) {
	t.Parallel()
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, shortLease).grow(3)
			s, owner := c.marked("s")
			held, queued := s.hold(owner), s.begin(owner, "queued")

			require.NoError(t, outage.begin(c.db))

			since := time.Now()
			rig.AssertGone(t, s.cwd)
			time.Sleep(time.Until(since.Add(c.lease)))
			errs := make(chan error)
			for _, n := range c.nodes {
				go func() {
					_, err := n.Prompt(c.ctx, s.prompt("refused"))
					errs <- err
				}()
			}
			for range c.nodes {
				err := <-errs
				require.Equal(t, connect.CodeUnavailable, connect.CodeOf(err), "%v", err)
				require.NotContains(t, err.Error(), c.db.Password)
			}
			t.Logf("the calls failed after %v", (time.Since(since) - c.lease).Round(time.Millisecond))

			require.NoError(t, outage.end(c.db))

			c.awaitRejoined(since, c.nodes...)
			s.end(owner, held, interrupted)
			require.Contains(t, s.end(owner, queued, completed).reply(), kept)
			for _, n := range c.nodes {
				require.Contains(t, s.ask(n, "next"), kept)
			}
			require.NotContains(t, s.journal(), "refused")
		})
	}
}

func TestSingleNodeOnPostgreSQLKeepsOthersOutAndSurvivesCrashes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease)
	only, second, member := c.newNode(), c.newNode(), c.newNode()
	only.flags = []string{"--store", c.db.URL("postgres")}
	second.flags = only.flags
	c.start(only)
	s := c.create(only, c.creation("s"))
	s.ask(only, "Remember "+marker)

	c.db.Down()
	require.NoError(t, c.db.Up())
	require.Contains(t, s.ask(only, "after the database's restart"), kept)
	require.Contains(t, second.refusal(), "in use by another runtime")
	require.Contains(t, member.refusal(), "in use by another runtime")

	held := s.hold(only)
	only.kill()
	c.start(second)
	s.end(second, held, interrupted)
	require.Contains(t, s.ask(second, "on another machine"), kept)
}
