package credit

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// aside calls f, and returns what says whether it has returned or is waiting.
func aside(f func()) (returned func() bool) {
	var done atomic.Bool
	go func() {
		f()
		done.Store(true)
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return done.Load()
	}
}

func TestAnAgentWaitsWhileTooMuchOfItsOwnIsNotStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		line := NewBudget(1 << 30).NewLine()
		first := line.Borrow(lineLimit - 1)
		line.Borrow(1)
		third := aside(func() { line.Borrow(1) })
		require.False(t, third())
		first.Repay()
		require.True(t, third())
	})
}

func TestAgentsThatFloodAtOnceShareOneLimitAndNeverHoldUpAQuietOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(1 << 30)
		first, second := budget.NewLine(), budget.NewLine()
		first.Borrow(lineLimit)
		loan := second.Borrow(lineLimit / 2)
		more := aside(func() { second.Borrow(lineLimit / 2) })
		require.False(t, more())
		budget.NewLine().Borrow(1).Repay()

		loan.Repay()
		require.True(t, more())
		first.Close()
		second.Borrow(1)
	})
}

func TestWhileALongLineWaitsOthersGoOnOneBatchAtATimeAndCannotOvertakeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(300)
		flood, long, quiet := budget.NewLine(), budget.NewLine(), budget.NewLine()
		loan := flood.Borrow(1)
		reserved := aside(func() { long.Reserve(1000) })
		more := aside(func() { flood.Borrow(1) })

		quiet.Borrow(1)
		require.False(t, reserved())
		require.False(t, more())
		loan.Repay()
		require.True(t, reserved(), "a line that is larger than the budget passes alone")
		require.True(t, more())
	})
}

func TestClosingEndsWaitsAndGivesBackWhatIsNeverRepaid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(300)
		holder, waiter := budget.NewLine(), budget.NewLine()
		require.True(t, holder.Reserve(100))
		late := holder.Borrow(40)
		refused := aside(func() { assert.False(t, waiter.Reserve(100)) })

		waiter.Close()
		require.True(t, refused())
		holder.Close()
		require.True(t, budget.Unused())
		late.Repay()
		holder.Settle()
		require.True(t, budget.Unused())
	})
}

// A deadlock fails this too, as the bubble would come to rest.
func TestLongLinesInMemoryNeverExceedTheBudget(t *testing.T) {
	const size = 3000
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			budget := NewBudget(size)
			var agents sync.WaitGroup
			var held atomic.Int64
			for agent := range uint64(8) {
				line, random := budget.NewLine(), rand.New(rand.NewPCG(seed, agent))
				agents.Go(func() {
					for range 20 {
						bytes, cost := 1+random.IntN(size/copies), int64(0)
						if random.IntN(2) == 0 && line.Reserve(bytes) {
							cost = int64(copies * bytes)
							assert.LessOrEqual(t, held.Add(cost), int64(size))
						}
						loan, commit := line.Borrow(bytes), random.Int64N(100)
						line.Settle()
						agents.Go(func() {
							<-time.After(time.Duration(commit))
							held.Add(-cost)
							loan.Repay()
						})
					}
				})
			}
			agents.Wait()
			require.True(t, budget.Unused())
		})
	}
}
