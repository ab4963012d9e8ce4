package session

import "slices"

// agenda holds the effects that are still to be carried out.
type agenda struct {
	// stack has the next effect last.
	stack effects
	// waiting says that an effect is under way, and that a message will end it.
	waiting bool
}

// push puts effects before all that are there.
func (a *agenda) push(first effects) {
	for _, e := range slices.Backward(first) {
		a.stack = append(a.stack, e)
	}
}

// pop returns the next effect, or nil.
func (a *agenda) pop() effect {
	last := len(a.stack) - 1
	if last < 0 {
		return nil
	}
	next := a.stack[last]
	a.stack[last], a.stack = nil, a.stack[:last]
	return next
}

func (a *agenda) wait() {
	if a.waiting {
		panic("a session may wait for only one thing at a time")
	}
	a.waiting = true
}

// resume ends the wait, with the effects that its outcome calls for.
func (a *agenda) resume(first effects) {
	a.waiting = false
	a.push(first)
}
