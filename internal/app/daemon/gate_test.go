package daemon

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func idle() bool { return false }

func TestACallThatOverlapsTheIdleCheckKeepsTheGateOpen(t *testing.T) {
	g := newGate()
	require.False(t, g.closeIfIdle(0, func() bool {
		require.True(t, g.enter())
		g.leave() // It may have queued a run, which this answer is too early to see.
		return false
	}))
	require.True(t, g.closeIfIdle(0, idle))
	require.False(t, g.enter())
}

func TestIdleTimeCountsFromTheLastCallOrWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate()
		require.True(t, g.enter())
		time.Sleep(time.Hour)
		require.False(t, g.closeIfIdle(time.Minute, idle), "a stream is open")
		g.leave()

		time.Sleep(time.Hour)
		require.False(t, g.closeIfIdle(time.Minute, func() bool { return true }), "a run is in progress")
		time.Sleep(59 * time.Second)
		require.False(t, g.closeIfIdle(time.Minute, idle))
		time.Sleep(time.Second)
		require.True(t, g.closeIfIdle(time.Minute, idle))
	})
}
