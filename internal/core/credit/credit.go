// Package credit holds agents back while too much of their output is not yet stored,
// so that neither unbounded mailboxes nor long lines can exhaust the memory.
//
// Only [Line.Reserve] waits for other agents' memory, and it holds nothing of the budget meanwhile. Whoever has
// a core waits only for a short rest. Every other wait is for an agent's own commits. So no two agents wait for each other.
package credit

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// lineLimit is how many bytes of one agent may be on their way to the store. Agents that flood at
	// once share it, since a quiet session's commit and its turn at a core wait behind all of them.
	lineLimit = 1 << 20
	// copies is how much memory a byte of output takes on that way: as an event, and encoded in the store.
	copies = 3
)

// Budget is the memory that all of a runtime's agents share.
type Budget struct {
	size int64
	room *semaphore.Weighted
	// owing counts the lines that have loans out.
	owing atomic.Int64
	cores *cores
}

// NewBudget returns a budget of so many bytes.
func NewBudget(bytes int) *Budget {
	return &Budget{size: int64(bytes), room: semaphore.NewWeighted(int64(bytes)), cores: newCores(runtime.GOMAXPROCS(0))}
}

// Unused reports whether all of the budget is free.
func (b *Budget) Unused() bool {
	free := b.room.TryAcquire(b.size)
	if free {
		b.room.Release(b.size)
	}
	return free
}

// cost is never more than the budget, so that output of any size can pass alone.
func (b *Budget) cost(size int) int64 { return min(copies*int64(size), b.size) }

// Line is one agent's credit.
type Line struct {
	budget *Budget
	// open ends when the line is closed.
	open  context.Context
	close context.CancelFunc
	// loud is how many small loans it will take to make the line quiet.
	loud      atomic.Int32
	allowance *rate.Limiter

	mu sync.Mutex
	// owed is the size of the loans that are out.
	owed int
	// taken is all that the line has of the budget, and reserved the part that no loan has yet.
	taken, reserved int64
	repaid          sync.Cond
}

// Loan is what one batch has taken. Whoever stores or drops the batch repays it, once.
type Loan struct {
	line  *Line
	size  int
	taken int64
}

// NewLine returns an agent's credit, which must be closed.
func (b *Budget) NewLine() *Line {
	l := &Line{budget: b, allowance: rate.NewLimiter(allowedRate, allowedBytes)}
	l.open, l.close = context.WithCancel(context.Background())
	l.repaid.L = &l.mu
	return l
}

// Borrow is for output that is in memory already. It waits until the line is under its limit,
// which one batch may take it far over. While the budget is short, the limit is one batch.
func (l *Line) Borrow(size int) Loan {
	l.noteLoan(size)
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; l.open.Err() == nil; l.repaid.Wait() {
		if int64(l.owed)*l.budget.owing.Load() >= lineLimit {
			continue
		}
		if taken := l.take(size); taken > 0 || l.owed == 0 {
			return l.lend(size, taken)
		}
	}
	return Loan{}
}

// Charge is Borrow for a caller that may not wait.
func (l *Line) Charge(size int) Loan {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Err() != nil {
		return Loan{}
	}
	return l.lend(size, l.take(size))
}

func (l *Line) lend(size int, taken int64) Loan {
	l.owe(l.owed + size)
	return Loan{line: l, size: size, taken: taken}
}

func (l *Line) owe(size int) {
	switch {
	case l.owed == 0 && size > 0:
		l.budget.owing.Add(1)
	case l.owed > 0 && size == 0:
		l.budget.owing.Add(-1)
	}
	l.owed = size
}

// take draws on what is reserved, or else on the budget. That gives nothing while another agent waits for it.
func (l *Line) take(size int) int64 {
	cost := l.budget.cost(size)
	if l.reserved > 0 {
		cost = min(cost, l.reserved)
		l.reserved -= cost
		return cost
	}
	if !l.budget.room.TryAcquire(cost) {
		return 0
	}
	l.taken += cost
	return cost
}

// Reserve is for output that is not in memory yet. It waits until the agent's earlier output is stored, and then
// for its turn at the budget. The next loans draw on that, until [Line.Settle]. It reports false if the line is closed.
func (l *Line) Reserve(size int) bool {
	l.mu.Lock()
	for l.owed > 0 && l.open.Err() == nil {
		l.repaid.Wait()
	}
	l.mu.Unlock()

	cost := l.budget.cost(size)
	if l.budget.room.Acquire(l.open, cost) != nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Err() != nil {
		l.budget.room.Release(cost)
		return false
	}
	l.taken, l.reserved = l.taken+cost, l.reserved+cost
	return true
}

// Settle gives back what is reserved and was not lent.
func (l *Line) Settle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.giveBack(l.reserved)
	l.reserved = 0
}

// Close ends all waiting, for an agent whose output is no longer wanted.
// It writes the loans off, since those in the mailbox of an actor that died are never repaid.
func (l *Line) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.close()
	l.owe(0)
	l.giveBack(l.taken)
	l.reserved = 0
	l.repaid.Broadcast()
}

// Size returns the size of the output that the loan is for.
func (n Loan) Size() int { return n.size }

// Repay gives the credit back. On the zero Loan it does nothing.
func (n Loan) Repay() {
	l := n.line
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Err() == nil {
		l.owe(l.owed - n.size)
		l.giveBack(n.taken)
		l.repaid.Broadcast()
	}
}

func (l *Line) giveBack(taken int64) {
	l.taken -= taken
	l.budget.room.Release(taken)
}
