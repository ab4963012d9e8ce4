package session

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// inbox holds the messages that arrive while the agenda is not empty.
type inbox struct {
	messages   []any
	hasAdvance bool
}

// advance asks the session to begin whatever comes next. It waits its turn like any message,
// so that a flood of updates cannot starve the queue, and a stop meant for one run cannot hit the next.
type advance struct{}

// tick is the message of a timer that only needs an advance to follow.
type tick struct{}

// mailboxRead is sent by a session to itself. When it arrives, all that was in the mailbox is in the inbox.
type mailboxRead struct{ mail.Private }

func (in *inbox) add(message any) { in.messages = append(in.messages, message) }

func (in *inbox) wantAdvance() {
	if !in.hasAdvance {
		in.hasAdvance = true
		in.add(advance{})
	}
}

// take returns the oldest message, or nil.
func (in *inbox) take() any {
	if len(in.messages) == 0 {
		return nil
	}
	message := in.messages[0]
	in.messages[0] = nil
	if in.messages = in.messages[1:]; len(in.messages) == 0 {
		in.messages = nil
	}
	in.hasAdvance = in.hasAdvance && message != advance{}
	return message
}

// takeIf takes the oldest message but for an advance, if it is one that is wanted. Otherwise it returns nil.
func takeIf[M any](in *inbox, wanted func(*M) bool) *M {
	at := slices.IndexFunc(in.messages, func(m any) bool { return m != advance{} })
	if at < 0 {
		return nil
	}
	next, ok := in.messages[at].(*M)
	if !ok || !wanted(next) {
		return nil
	}
	in.messages[0], in.messages[at] = next, in.messages[0]
	in.take()
	return next
}
