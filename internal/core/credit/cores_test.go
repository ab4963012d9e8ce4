package credit

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// twoCores returns a budget as on a machine that has so many.
func twoCores() *Budget {
	budget := NewBudget(1 << 20)
	budget.cores = newCores(2)
	return budget
}

// beyond is a read that no allowance covers.
const beyond = allowedBytes + 1

func newLine(t *testing.T, budget *Budget) *Line {
	line := budget.NewLine()
	t.Cleanup(line.Close)
	return line
}

func TestFloodsTakeTurnsAndLeaveACore(t *testing.T) {
	for cores, want := range map[int]int{1: 1, 2: 1, 8: 7} {
		synctest.Test(t, func(t *testing.T) {
			budget, leave := NewBudget(1<<20), make(chan struct{})
			budget.cores = newCores(cores)
			var begun atomic.Int32
			for range cores + 1 {
				line := newLine(t, budget)
				go func() {
					defer line.TakeCore(beyond)()
					begun.Add(1)
					<-leave
				}()
			}
			synctest.Wait()
			require.EqualValues(t, want, begun.Load())

			// The large reads of ordinary work do not wait for them.
			ordinary := newLine(t, budget)
			for range 10 {
				for range 4 {
					ordinary.TakeCore(allowedBytes / 4)()
				}
				<-time.After(allowedBytes / allowedRate * time.Second)
			}

			close(leave)
			synctest.Wait()
			require.EqualValues(t, cores+1, begun.Load())
		})
	}
}

// turnsInASecond has a line work a millisecond at a time, on the test's clock.
func turnsInASecond(line *Line, between func()) (turns int) {
	for end := time.Now().Add(time.Second); time.Now().Before(end); turns++ {
		between()
		leave := line.TakeCore(beyond)
		<-time.After(time.Millisecond)
		leave()
	}
	return turns
}

func TestAFloodRestsOnlyWhileAQuietLineIsAtWork(t *testing.T) {
	speak := func(line *Line, sizes ...int) {
		for _, size := range sizes {
			line.Borrow(size).Repay()
		}
	}
	const all, rationed = 1000, 200
	for name, c := range map[string]struct {
		between func(flood, other *Line)
		want    int
	}{
		"alone":               {func(_, _ *Line) {}, all},
		"beside a quiet line": {func(_, other *Line) { speak(other, 100) }, rationed},
		"beside large loans":  {func(_, other *Line) { speak(other, LargeBytes, 100, 100) }, all},
		"beside the end of a flood": {func(_, other *Line) {
			other.TakeCore(beyond)()
			speak(other, 100, 100, 100)
		}, all},
		"beside one that is quiet again": {func(_, other *Line) { speak(other, LargeBytes, 1, 1, 1, 1, 1) }, rationed},
		"quiet itself now and then": {func(flood, _ *Line) {
			speak(flood, 1, 1, 1, 1, 1, LargeBytes)
		}, all},
		"quiet itself after another": {func(flood, other *Line) {
			speak(other, 1)
			speak(flood, 1, 1, 1, 1, 1, 1, LargeBytes)
		}, rationed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				budget := twoCores()
				flood, other := newLine(t, budget), newLine(t, budget)
				require.InDelta(t, c.want, turnsInASecond(flood, func() { c.between(flood, other) }), 2)

				<-time.After(quietFor)
				require.Equal(t, all, turnsInASecond(flood, func() {}), "it has all of its speed back")
			})
		})
	}
}
