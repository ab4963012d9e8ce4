package sqlite

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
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

func TestIndexingWaitsForALullInToolCallsToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, rounds := time.Now(), make(chan time.Time, 10)
		s := &Store{indexing: newChore("count", time.Second, func(context.Context) error {
			rounds <- time.Now()
			return nil
		})}
		defer s.indexing.stop()
		s.announce([]*rows.Write{{Spoken: true}})
		const gap, calls = gathering/2 + time.Millisecond, 5
		for range calls {
			<-time.After(gap)
			s.announce([]*rows.Write{{}})
		}
		require.Equal(t, calls*gap+gathering, (<-rounds).Sub(start))

		<-time.After(patience)
		s.announce([]*rows.Write{{}})
		<-time.After(2 * patience)
		require.Empty(t, rounds, "tool calls alone leave nothing to index")
	})
}

func TestARoundStandsBackOnlyWhileWorkComesAndNobodyWaitsForIt(t *testing.T) {
	const stints = 20
	for name, c := range map[string]struct {
		busy, awaited bool
		want          time.Duration
	}{
		"idle":    {want: stints * stint},
		"busy":    {busy: true, want: stints * (stint + breather)},
		"awaited": {busy: true, awaited: true, want: stints * stint},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var work *chore
				begun, took := make(chan struct{}, 2), make(chan time.Duration, 2)
				work = newChore("work", time.Second, func(context.Context) error {
					begun <- struct{}{}
					start := time.Now()
					for range stints {
						if <-time.After(stint); c.busy {
							work.wake()
						}
						work.breathe()
					}
					took <- time.Since(start)
					return nil
				})
				defer work.stop()
				work.wake()
				if <-begun; c.awaited {
					require.NoError(t, work.run(t.Context()))
				}
				require.Equal(t, c.want, <-took)
			})
		})
	}
}
