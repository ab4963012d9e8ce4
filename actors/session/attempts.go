package session

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// activeRun is the session's side of the run in progress.
type activeRun struct {
	pid *actor.PID
	// attempt is the last that asked for a native session, and served says that it has one.
	attempt uint32
	served  bool
	stopped bool
	// verdict is on the failure of the attempt that is ending.
	verdict *mail.Verdict
	// steers are with the run, which drops them if it has ended.
	steers []*mail.Call
}

func (r *activeRun) detach(cause *messages.Failure) effects {
	r.served = false
	return effects{send{r.pid, &mail.Detached{Attempt: r.attempt, Cause: cause}}}
}

// steer offers a message to the run. Without a run, it refuses.
func (r *activeRun) steer(log *journal, call *mail.Call, request *messages.SteerRequest, limit int) effects {
	switch {
	case r == nil:
		return effects{refuse{call, nothingToSteer(log)}}
	case len(r.steers) >= limit:
		return effects{refuse{call, fault.New(fault.Limit, "session %q is at its limit of %d steers at once", log.name(), limit)}}
	}
	message := userMessage(request.GetContent())
	message.Steer = true
	r.steers = append(r.steers, call)
	return effects{send{r.pid, &mail.Steer{Call: call, Message: message}}}
}

func nothingToSteer(log *journal) *messages.Failure {
	return fault.New(fault.NothingPending, "session %q has no run to steer; send the text as a prompt", log.name())
}

// recordSteer stores a message that the run has agreed to take.
func (s *session) recordSteer(msg *mail.Steer) effects {
	r, id := s.run(), s.log.state.GetRun().GetId()
	r.steers = slices.DeleteFunc(r.steers, func(c *mail.Call) bool { return c == msg.Call })
	return effects{
		commit{event.In(id, 0, event.List(msg.Message))},
		answer{msg.Call, &messages.SteerResponse{Run: id}},
		send{r.pid, &mail.Steer{Message: msg.Message, Seq: s.log.nextSeq()}},
	}
}

func (s *session) attachRun(msg *mail.Attach) effects {
	s.run().attempt, s.run().served = msg.Attempt, false
	switch a := s.attaching; {
	case a == nil:
		return effects{attachFor{msg.Goal}}
	case a.goal != msg.Goal:
		return append(s.abandon(), attachFor{msg.Goal})
	case a.step == done:
		return effects{ready{}}
	}
	// The attempt before this one was steered while the agent was starting, and the start goes on.
	return nil
}

func (s *session) serve(move []*messages.Event) effects {
	r, view, catalog := s.run(), s.log.state, s.agent.catalog
	if len(move) > 0 {
		view, catalog = view.With(slices.Concat(move, s.attaching.notices)...), s.attaching.process.catalog
		view.Seq = s.log.state.GetSeq()
	}
	r.served = true
	return effects{send{r.pid, &mail.Attached{Attempt: r.attempt, Provider: s.agent.pid, Move: move, State: view, Resets: catalog.GetResetCommands()}}}
}

func (s *session) deliver(msg *mail.Deliver) effects {
	if !s.run().served {
		// The agent died after it was offered, and the run has been told.
		return nil
	}
	return append(s.attaching.store(&s.log, msg.Events), send{s.run().pid, &mail.Delivered{Attempt: msg.Attempt}})
}

// endAttempt deals with the agent first, so that whoever sees the run end finds it failed or gone.
func (s *session) endAttempt(over *mail.AttemptOver) effects {
	if over.Failure != nil && s.agent != nil {
		return effects{report{over.Failure, s.situation(over.Stage)}, recordAttempt{over}}
	}
	return effects{recordAttempt{over}}
}

// recordAttempt commits an attempt's end, after any updates that came before it.
func (s *session) recordAttempt(over *mail.AttemptOver, updates []*messages.Event) effects {
	r, id := s.run(), s.log.state.GetRun().GetId()
	s.agent.noteTurn(over.Ended)
	switch {
	case over.Run != nil && r.stopped && s.agent.mayBeWorking():
		s.dropAttaching()
		return append(stopWork(&s.log), recordAttempt{over})
	case over.Run != nil && s.attaching != nil:
		return append(s.abandon(), recordAttempt{over})
	}
	ending := s.log.state.Cancellations()
	if over.Accepted {
		ending = append(ending, &messages.PromptAccepted{})
	}
	if over.Notice != nil {
		ending = append(ending, over.Notice)
	}
	cause, planned := advise(&s.log, over.Run.GetCause(), r.verdict)
	events := slices.Concat(updates, s.log.inRun(append(ending, over.Ended)...), planned)
	r.served, r.verdict, s.requests.allowedAlone = false, nil, false
	if over.Run == nil {
		return effects{commit{append(events, event.In(id, over.Attempt+1, event.List(&messages.AttemptStarted{}))...)}, tellAgent{&mail.TurnRecorded{}}}
	}
	over.Run.Cause = cause
	return effects{commit{append(events, event.In(id, 0, event.List(over.Run))...)}, tellAgent{&mail.TurnRecorded{}}, becomeIdle{}}
}
