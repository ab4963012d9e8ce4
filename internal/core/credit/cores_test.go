package credit

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestFloodsLeaveACoreAndAllGetTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget, cores, leave := NewBudget(1), runtime.GOMAXPROCS(0), make(chan struct{})
		var begun atomic.Int64
		for range cores + 1 {
			go func() {
				line := budget.NewLine()
				defer line.Close()
				line.TakeCore()
				defer line.LeaveCore()
				begun.Add(1)
				<-leave
			}()
		}
		synctest.Wait()
		require.EqualValues(t, max(cores-1, 1), begun.Load())
		close(leave)
		synctest.Wait()
		require.EqualValues(t, cores+1, begun.Load())
	})
}
