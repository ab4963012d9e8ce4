package session

import (
	"errors"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// appended ends a commit.
func (s *session) appended(err error) effects {
	if errors.Is(err, store.ErrNameTaken) && s.log.state.GetSeq() > 0 {
		// That was a rename, whose answer is the next effect.
		return effects{refuse{s.agenda.pop().(describe).call, fault.NameTaken(s.log.drop())}}
	}
	if errors.Is(err, store.ErrNameTaken) {
		s.halt(fault.NameTaken(s.log.next.GetCreated().GetName()), true)
		return nil
	}
	if err != nil {
		return s.failIf(err)
	}
	stored := s.log.end()
	s.agent.noteCalls(stored.Batch.Events)
	s.reportBusy()
	s.deps.Feed.Publish(s.id, stored.Batch.Events, stored.Size)
	return s.requests.passOn(&s.log, stored.Batch.Events, s.run())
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
	if s.attaching != nil && s.attaching.step == reporting {
		return s.attaching.Step(judged{verdict, s.agent != nil && s.agent.exited})
	}
	if r := s.run(); r != nil {
		r.verdict = verdict
	}
	if verdict.Failed == nil {
		return nil
	}
	s.dropAttaching()
	return append(effects{commit{s.log.endExecution(verdict.Failed)}}, s.dismiss(verdict.Kill)...)
}

// dismiss ends the agent. If it ignored a stop, or a stop waits and finds it at work, what it has started ends too.
func (s *session) dismiss(kill bool) effects {
	if kill || len(s.stops) > 0 && s.agent.mayBeWorking() {
		return effects{endAgent{kill}, endStrays{}}
	}
	return effects{endAgent{}}
}

// situation describes a failure outside any attaching. Only a run that is not being stopped can find the native session stuck.
func (s *session) situation(stage mail.Stage) mail.Situation {
	at := mail.Situation{Stage: stage}
	if r := s.run(); r != nil && r.served && !r.stopped {
		if at.Suspect = (mail.Suspect{Agent: s.log.state.GetAgent(), Record: s.log.state.Current()}); stage == mail.Resting {
			at.Stage = mail.Sending
		}
	}
	return at
}

// advise returns the cause with what will be tried next, and the event that stores that, if the verdict has one.
func advise(log *journal, cause *messages.Failure, verdict *mail.Verdict) (*messages.Failure, []*messages.Event) {
	if verdict == nil || verdict.Recovery == nil {
		return cause, nil
	}
	if cause != nil {
		cause = fault.Reword(cause, "%s\n%s", cause.GetMessage(), verdict.Advice)
	}
	return cause, event.In(log.state.GetRun().GetId(), 0, event.List(verdict.Recovery))
}

// giveUp ends an attaching. The end of the execution is stored and the agent is gone before anyone is told.
func (s *session) giveUp(cause *messages.Failure, verdict *mail.Verdict) effects {
	s.dropAttaching()
	s.agenda.push(s.files.drop(forFork, planningRewind))
	events := s.log.stopExecution(cause.GetMessage())
	if verdict != nil && verdict.Failed != nil {
		events = s.log.endExecution(verdict.Failed)
	}
	cause, planned := advise(&s.log, cause, verdict)
	events = append(events, planned...)
	if r := s.run(); r != nil {
		return slices.Concat(effects{commit{events}}, s.dismiss(false), r.detach(cause))
	}
	// The prompts that waited behind an operation counted on it.
	cause = s.operation().explain(cause, s.log.state)
	stored := commit{append(events, s.log.failQueue(cause)...)}
	if !s.log.state.GetEstablished() {
		return effects{stored, endAgent{}, endStrays{}, freeFiles{}, deleteLog{}, becomeIdle{cause}, gone{}}
	}
	return slices.Concat(effects{stored}, s.dismiss(false), effects{becomeIdle{cause}})
}
