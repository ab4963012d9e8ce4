package daemon

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func idle() bool { return false }

func TestACallThatOverlapsTheIdleCheckKeepsTheServerOpen(t *testing.T) {
	c := newCallCounter()
	require.False(t, c.closeIfIdle(0, func() bool {
		require.True(t, c.enter())
		c.leave() // It may have queued a run, which this answer is too early to see.
		return false
	}))
	require.True(t, c.closeIfIdle(0, idle))
	require.False(t, c.enter())
}

func TestIdleTimeCountsFromTheLastCallOrWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCallCounter()
		require.True(t, c.enter())
		time.Sleep(time.Hour)
		require.False(t, c.closeIfIdle(time.Minute, idle), "a stream is open")
		c.leave()

		time.Sleep(time.Hour)
		require.False(t, c.closeIfIdle(time.Minute, func() bool { return true }), "a run is in progress")
		time.Sleep(59 * time.Second)
		require.False(t, c.closeIfIdle(time.Minute, idle))
		time.Sleep(time.Second)
		require.True(t, c.closeIfIdle(time.Minute, idle))
	})
}
