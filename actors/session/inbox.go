package session

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// A session does one thing at a time. While it waits for the store, or for an agent's
// processes to be gone, messages collect in its inbox. So every handler sees a state
// that is committed, and the steps of one command are never interleaved with another's.

// wait is one of *committing, *ending, working and halted, or nil.
type wait any

// working is a task on the executor, or a look at what else is in the mailbox.
type working struct{}

// halted is for good: the supervisor is about to stop this actor.
type halted struct{}

// resumed ends a task, with what to do next in the actor.
type resumed struct {
	mail.Private
	then func()
}

// advance has its turn in the inbox like any message, so that a flood of updates
// cannot starve the queue, and a stop meant for one run cannot hit the next.
type advance struct{}

type fromAgent interface{ Sender() *actor.PID }

func (s *session) accept(message mail.Message) {
	switch msg := message.(type) {
	case *mail.Call:
		if s.answerRead(msg) {
			return
		}
	case *mail.Exited:
		if s.noteExit(msg) {
			return
		}
	case *mail.Updates:
		if s.wait == nil {
			// What is right behind them in the mailbox can go into the same commit.
			s.await(working{})
			s.deps.Send(s.ctx.Self(), &resumed{})
		}
	}
	s.inbox = append(s.inbox, message)
}

func (s *session) drain() {
	if s.wait == nil {
		s.wantAdvance()
	}
	for s.wait == nil && len(s.inbox) > 0 {
		message := s.take()
		s.handle(message)
		if _, was := message.(advance); !was && s.wait == nil {
			s.wantAdvance()
		}
	}
}

func (s *session) take() any {
	message := s.inbox[0]
	s.inbox[0] = nil
	if s.inbox = s.inbox[1:]; len(s.inbox) == 0 {
		s.inbox = nil
	}
	return message
}

// takeNext returns the next message in the inbox if it is one that is wanted, and otherwise nil.
func takeNext[M any](s *session, wanted func(*M) bool) *M {
	at := slices.IndexFunc(s.inbox, func(m any) bool { return m != advance{} })
	if at < 0 {
		return nil
	}
	next, ok := s.inbox[at].(*M)
	if !ok || !wanted(next) {
		return nil
	}
	s.inbox[at] = s.inbox[0]
	s.take()
	return next
}

func (s *session) wantAdvance() {
	if !s.advancing {
		s.advancing, s.inbox = true, append(s.inbox, advance{})
	}
}

func (s *session) await(what wait) {
	if s.wait != nil {
		panic("a session may wait for only one thing at a time")
	}
	s.wait = what
}

// suspend runs a task outside the mailbox, and then in the actor the function that it returns.
func (s *session) suspend(task func() (then func())) {
	s.await(working{})
	s.deps.Go(s.ctx.Self(), func() mail.Message { return &resumed{then: task()} })
}

func (s *session) resume(then func()) {
	s.wait = nil
	if then != nil {
		then()
	}
}

// halt gives up. The supervisor ends the agent, answers the callers, and unless it is final rebuilds the session.
func (s *session) halt(cause *messages.Failure, final bool) {
	s.wait = halted{}
	s.deps.Send(s.deps.Supervisor, &mail.Broken{Session: s.id, Cause: cause, Final: final})
}
