package credit

import "runtime"

// An agent that floods always has more to read. If all such readers could run, each step of
// a quiet session would wait behind all of them. So they take turns, and leave a core to the rest.

func newCores() chan struct{} { return make(chan struct{}, max(runtime.GOMAXPROCS(0)-1, 1)) }

// TakeCore waits for a flood's turn, and then lets all other work that is ready go first.
func (l *Line) TakeCore() {
	l.budget.cores <- struct{}{}
	runtime.Gosched()
}

// LeaveCore ends the turn, which must be short.
func (l *Line) LeaveCore() { <-l.budget.cores }
