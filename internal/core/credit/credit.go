// Package credit holds an agent back while too much of its output is not yet stored,
// so that unbounded mailboxes cannot grow.
package credit

import "sync"

// limit is how many bytes of one agent may be on their way to the store.
const limit = 1 << 20

// Line is one agent's credit. The zero value is ready to use.
type Line struct {
	mu     sync.Mutex
	owed   int
	closed bool
	freed  chan struct{}
}

// Loan is what one batch has taken. Whoever stores or drops the batch repays it, once.
type Loan struct {
	line *Line
	size int
}

// Borrow waits until the line is under its limit, or closed. One batch may take it far over.
func (l *Line) Borrow(size int) Loan {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.owed >= limit && !l.closed {
		if l.freed == nil {
			l.freed = make(chan struct{})
		}
		freed := l.freed
		l.mu.Unlock()
		<-freed
		l.mu.Lock()
	}
	l.owed += size
	return Loan{l, size}
}

// Close ends all waiting, for an agent whose output is no longer wanted.
func (l *Line) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.wake()
}

// Repay gives the credit back. On the zero Loan it does nothing.
func (n Loan) Repay() {
	if n.line == nil {
		return
	}
	n.line.mu.Lock()
	defer n.line.mu.Unlock()
	n.line.owed -= n.size
	n.line.wake()
}

func (l *Line) wake() {
	if l.freed != nil {
		close(l.freed)
		l.freed = nil
	}
}
