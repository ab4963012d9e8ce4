package sqlite

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAChoreWaitsForALullButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, rounds := time.Now(), make(chan time.Time, 10)
		c := newChore("count", time.Second, func(context.Context) error {
			rounds <- time.Now()
			return nil
		})
		defer c.stop()
		const gap, wakes = gathering / 2, 30
		for range wakes {
			c.wake()
			<-time.After(gap + time.Millisecond)
		}
		require.Equal(t, patience, (<-rounds).Sub(start))
		require.Equal(t, (wakes-1)*(gap+time.Millisecond)+gathering, (<-rounds).Sub(start))
	})
}
