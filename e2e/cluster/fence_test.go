//go:build e2e && linux

package cluster

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

func TestOwnerThatLostItsLeaseWritesNothingAndRejoins(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct{ begin, end func(*node) }{
		"paused": {
			func(n *node) { n.signal(syscall.SIGSTOP) },
			func(n *node) { n.signal(syscall.SIGCONT) },
		},
		// What it sent meanwhile reaches the database afterwards.
		"cut off from the database": {
			func(n *node) { n.database.Cut() },
			func(n *node) { n.database.Heal() },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, shortLease).grow(2)
			s, owner := c.marked("s")
			other := c.other(owner)
			held, queued := s.hold(owner), s.begin(owner, "queued")
			agent, since := s.agent(), time.Now()

			fault.begin(owner)

			c.until("the lease has run out", func() bool {
				members := c.members(other)
				return members != nil && members[owner.name] == nil
			})
			require.NotContains(t, rig.ProcessesIn(t, s.cwd), agent, "the agent outlived its node's lease")
			s.end(other, held, interrupted)
			require.Contains(t, s.end(other, queued, completed).reply(), kept)
			before := s.log(other)

			fault.end(owner)

			c.awaitRejoined(since, owner)
			require.Equal(t, before.lines(), s.log(owner).lines())
			require.Same(t, other, s.owner(owner))
			require.Contains(t, s.ask(owner, "next"), kept)
			require.Equal(t, []string{"Remember " + marker, hold, "queued", "next"}, s.journal())
			_, placed := c.marked("new")
			require.Same(t, owner, placed, "it takes sessions again")
		})
	}
}

func TestNodeCutOffFromItsPeersStaysTheOnlyOwner(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease).grow(3)
	s, owner := c.marked("s")
	other := c.other(owner)
	held, agent := s.hold(other), s.agent()

	for _, n := range c.nodes {
		n.peers.Cut()
	}

	ctx, cancel := context.WithTimeout(c.ctx, 2*c.lease)
	defer cancel()
	request := s.prompt("through a peer")
	request.Key = "key"
	_, err := other.Prompt(ctx, request)
	require.Error(t, err)
	<-ctx.Done()
	listed := must(other.ListSessions(c.ctx, &messages.ListSessionsRequest{}))(t)
	require.Equal(t, owner.name, listed.GetSessions()[0].GetNode())
	s.release()
	s.end(other, held, completed)
	require.Contains(t, s.ask(owner, "direct"), kept)

	for _, n := range c.nodes {
		n.peers.Heal()
	}

	s.end(other, must(other.Prompt(c.ctx, request))(t).GetRun(), completed)
	require.Equal(t, agent, s.agent())
	require.Equal(t, []string{"Remember " + marker, hold, "direct", "through a peer"}, s.journal())
}
