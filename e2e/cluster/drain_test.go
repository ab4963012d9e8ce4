//go:build e2e && linux

package cluster

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The leases here outlast the tests, so only a handover can move a session.

func TestDrainingNodeFinishesItsTurnAndTakesNoNewSession(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease)
	c.settings = `drain_timeout = "10m"`
	s, owner := c.grow(2).marked("s")
	other := c.other(owner)
	held, queued := s.hold(owner), s.begin(owner, "queued")

	owner.signal(syscall.SIGTERM)

	c.until("it is draining", func() bool { return c.members(other)[owner.name].GetDraining() })
	for _, name := range []string{"a", "b", "c"} {
		require.Same(t, other, c.create(other, c.creation(name)).owner(other))
	}
	s.release()
	s.end(other, held, completed)
	owner.awaitCleanExit()
	require.Contains(t, s.end(other, queued, completed).reply(), kept)
	require.Contains(t, s.ask(other, "next"), kept)
	require.NotContains(t, c.members(other), owner.name)
}

func TestTurnThatOutlastsTheDrainIsInterruptedAndTheQueueGoesOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease)
	c.settings = `drain_timeout = "500ms"`
	s, owner := c.grow(2).marked("s")
	other := c.other(owner)
	held, queued := s.hold(owner), s.begin(owner, "queued")

	owner.signal(syscall.SIGTERM)

	owner.awaitCleanExit()
	s.end(other, held, interrupted)
	require.Contains(t, s.end(other, queued, completed).reply(), kept)
}

func TestRollingRestartUnderLoadLosesNoPromptAndRunsNoneTwice(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease).grow(3)
	load := c.startLoad(4)

	for _, n := range c.nodes {
		load.awaitProgress()
		n.signal(syscall.SIGTERM)
		n.awaitCleanExit()
		c.start(n)
	}

	load.awaitProgress()
	require.Zero(t, load.finish(), "runs that were interrupted")
}
