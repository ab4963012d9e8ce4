package session

import (
	"errors"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// appended ends a commit.
func (s *session) appended(err error) effects {
	if errors.Is(err, store.ErrNameTaken) {
		s.halt(fault.NameTaken(s.log.next.GetCreated().GetName()), true)
		return nil
	}
	if err != nil {
		return s.failIf(err)
	}
	stored := s.log.end()
	s.deps.Feed.Publish(s.id, stored.Batch.Events, stored.Size)
	return s.requests.passOn(stored.Batch.Events, s.run())
}

// failIf has the session rebuilt from its log after an error of the store, since a write that failed may be there all the same.
func (s *session) failIf(err error) effects {
	switch {
	case errors.Is(err, store.ErrNotFound):
		s.departure.deletes = nil
		return effects{gone{}}
	case err != nil:
		// Only a refused claim proves another owner. A write is also fenced by a claim that
		// this runtime gave up on and that arrived late, and then nobody else would go on.
		s.halt(fault.InStore(err), errors.Is(err, store.ErrFenced) && s.log.epoch == 0)
	}
	return nil
}

// halt gives up. The supervisor ends the agent, answers the callers, and unless it is final rebuilds the session.
func (s *session) halt(cause *messages.Failure, final bool) {
	s.phase = halted{}
	s.deps.Send(s.deps.Supervisor, &mail.Broken{Session: s.id, Cause: cause, Final: final})
}

// obey carries out the supervisor's verdict on the failure that was reported.
func (s *session) obey(verdict *mail.Verdict) effects {
	switch {
	case s.attaching != nil && s.attaching.step == reporting:
		return s.attaching.Step(judged{verdict, s.agent.exited})
	case verdict.Failed != nil:
		s.dropAttaching()
		return effects{commit{s.log.endExecution(verdict.Failed)}, endAgent{verdict.Kill}}
	}
	return nil
}

// giveUp ends an attaching. The end of the execution is stored and the agent is gone before anyone is told.
func (s *session) giveUp(cause *messages.Failure, verdict *messages.ExecutionFailed) effects {
	s.dropAttaching()
	events := s.log.stopExecution(cause.GetMessage())
	if verdict != nil {
		events = s.log.endExecution(verdict)
	}
	if r := s.run(); r != nil {
		return append(effects{commit{events}, endAgent{}}, r.detach(cause)...)
	}
	// The prompts that waited behind an operation counted on it.
	cause = s.operation().explain(cause, s.log.state)
	stored := commit{append(events, s.log.failQueue(cause)...)}
	if !s.log.state.GetEstablished() {
		return effects{stored, endAgent{}, deleteLog{}, becomeIdle{cause}, gone{}}
	}
	return effects{stored, endAgent{}, becomeIdle{cause}}
}
