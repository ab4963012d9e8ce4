package sched

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// inBubble gives a test a fake clock, and fails it if a goroutine is left.
func inBubble(t *testing.T, test func(*testing.T, *Goroutines)) {
	synctest.Test(t, func(t *testing.T) {
		g := new(Goroutines)
		defer g.Wait()
		test(t, g)
	})
}

// inStep runs a mailbox that takes a step, and stays in it until the test ends it.
func inStep(g *Goroutines) (step, end func()) {
	steps := make(chan struct{})
	g.Schedule(func() {
		g.Step()
		for range steps {
			g.Step()
		}
	})
	synctest.Wait()
	return func() { steps <- struct{}{}; synctest.Wait() }, func() { close(steps); synctest.Wait() }
}

func TestOneGoroutineRunsWhatAStepSchedulesMailboxesFirst(t *testing.T) {
	inBubble(t, func(t *testing.T, g *Goroutines) {
		order := make(chan string, 3)
		_, end := inStep(g)
		g.Go(func() { order <- "task" })
		g.Schedule(func() { order <- "first" })
		g.Schedule(func() { order <- "second" })
		synctest.Wait()
		require.Empty(t, order)

		end()

		require.Len(t, order, 3)
		require.Equal(t, []string{"first", "second", "task"}, []string{<-order, <-order, <-order})
		require.Len(t, g.spare, 1)
	})
}

func TestNothingIsHeldBehindATask(t *testing.T) {
	inBubble(t, func(t *testing.T, g *Goroutines) {
		var started atomic.Int32
		blocked := make(chan struct{})
		defer close(blocked)
		block := func() { started.Add(1); <-blocked }
		_, end := inStep(g)
		g.Go(block)
		g.Go(block)
		end()
		require.EqualValues(t, 2, started.Load())

		g.Schedule(func() { started.Add(1) })
		synctest.Wait()
		require.EqualValues(t, 3, started.Load())
	})
}

func TestNothingIsHeldForAStepThatIsLongAlready(t *testing.T) {
	inBubble(t, func(t *testing.T, g *Goroutines) {
		_, end := inStep(g)
		defer end()
		<-time.After(2 * usualHold)
		var ran atomic.Bool
		g.Schedule(func() { ran.Store(true) })
		synctest.Wait()
		require.True(t, ran.Load())
	})
}

func TestTheLastMailboxesNeedNoTimer(t *testing.T) {
	inBubble(t, func(t *testing.T, g *Goroutines) {
		var ran atomic.Int32
		step, end := inStep(g)
		defer end()
		g.Schedule(func() { ran.Add(1) })

		g.Wait()
		step()
		g.Schedule(func() { ran.Add(1) })

		synctest.Wait()
		require.EqualValues(t, 2, ran.Load())
		require.False(t, g.watch.Stop(), "it is stopped already")
	})
}

func TestAHoldEndsThoughItsMailboxGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		after time.Duration
		then  func(g *Goroutines, step func())
	}{
		"at a later step":        {2 * usualHold, func(_ *Goroutines, step func()) { step() }},
		"when more is scheduled": {2 * usualHold, func(g *Goroutines, _ func()) { g.Go(func() {}) }},
		"when the step is stuck": {longestHold, func(*Goroutines, func()) {}},
		"when too many are there": {0, func(g *Goroutines, _ func()) {
			for range mostHeld {
				g.Go(func() {})
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, g *Goroutines) {
				step, end := inStep(g)
				defer end()
				// The second time, the timer has been used.
				for range 2 {
					var ran atomic.Bool
					g.Schedule(func() { ran.Store(true) })
					step()
					require.False(t, ran.Load())

					<-time.After(c.after)
					c.then(g, step)
					synctest.Wait()

					require.True(t, ran.Load())
					step()
				}
			})
		})
	}
}

func TestEveryJobRunsOnceWithNoHelpFromTheTimer(t *testing.T) {
	for seed := range uint64(20) {
		inBubble(t, func(t *testing.T, g *Goroutines) {
			var pending sync.WaitGroup
			var schedule func(seed uint64, depth int)
			schedule = func(seed uint64, depth int) {
				random := rand.New(rand.NewPCG(seed, 1))
				pending.Add(1)
				[]func(func()){g.Go, g.Schedule}[random.IntN(2)](func() {
					defer pending.Done()
					for range random.IntN(3 * mostHeld >> depth) {
						if random.IntN(2) == 0 {
							g.Step()
						}
						if depth < 3 {
							schedule(random.Uint64(), depth+1)
						}
					}
				})
			}
			start := time.Now()
			schedule(seed, 0)
			pending.Wait()
			require.Zero(t, time.Since(start), "seed %d", seed)
		})
	}
}
