package session

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// activeRun is the session's side of the run in progress.
type activeRun struct {
	pid *actor.PID
	// attempt is the last that asked for a native session, and served says that it has one.
	attempt uint32
	served  bool
	// stopped says that it has been told to end, and cause why.
	stopped bool
	cause   *messages.Failure
	// verdict is on the failure of the attempt that is ending.
	verdict *mail.Verdict
	// offered are the steers and tasks that are with the run, which drops them if it has ended.
	offered []*mail.Call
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
	case len(r.offered) >= limit:
		return effects{refuse{call, fault.New(fault.Limit, "session %q is at its limit of %d steers at once", log.name(), limit)}}
	}
	message := event.Message(request.GetContent())
	message.Steer = true
	return r.offer(call, &mail.Steer{Call: call, Message: message})
}

func (r *activeRun) offer(call *mail.Call, message mail.Message) effects {
	r.offered = append(r.offered, call)
	return effects{send{r.pid, message}}
}

func nothingToSteer(log *journal) *messages.Failure {
	if log.state.GetRun() != nil {
		// It is left for another host.
		return fault.RuntimeClosed()
	}
	return fault.New(fault.NothingPending, "session %q has no run to steer; send the text as a prompt", log.name())
}

// recordSteer stores a message that the run has agreed to take.
func (s *session) recordSteer(msg *mail.Steer) effects {
	r, id := s.run(), s.log.state.GetRun().GetId()
	r.offered = slices.DeleteFunc(r.offered, func(c *mail.Call) bool { return c == msg.Call })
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
	r, open := s.run(), s.log.state.GetRun()
	if over.Ended == nil && open.GetOpen() {
		// The attempt was being stored as the run was stopped.
		over.Ended = &messages.AttemptEnded{Cause: over.Run.GetCause(), Unsent: true}
	}
	if over.Ended != nil {
		s.agent.noteTurn(over.Ended)
	}
	switch {
	case over.Run != nil && r.stopped && s.agent.mayBeWorking():
		s.dropAttaching()
		return append(stopWork(&s.log), recordAttempt{over})
	case (over.Run != nil || over.Pause) && s.attaching != nil:
		return append(s.abandon(), recordAttempt{over})
	}
	cause, planned := advise(&s.log, over.Run.GetCause(), r.verdict)
	events := slices.Concat(updates, s.log.inRun(ending(s.log.state, over)...), planned)
	if over.Ended != nil && !over.Ended.GetUnsent() {
		events = append(events, s.log.inRun(budgetWarning(s.log.state, events)...)...)
	}
	r.served, r.verdict, s.requests.allowedAlone = false, nil, false
	then := append(s.requests.hearings.cancel(), tellAgent{&mail.TurnRecorded{}})
	switch closing := cause.GetCode() == fault.Closed && r.stopped; {
	case over.Pause:
		then = append(then, tellRun{})
	case over.Run == nil:
		events = append(events, event.In(open.GetId(), over.Attempt+1, event.List(&messages.AttemptStarted{}))...)
	case closing && r.cause.GetCode() == fault.Closed && open.Survives():
		// The next host goes on with it.
		then = append(then, becomeIdle{})
	default:
		if over.Run.Cause = cause; closing {
			over.Run.Cause = r.cause
		}
		events, then = append(events, s.log.endRun(over.Run)...), append(then, becomeIdle{})
	}
	return append(effects{commit{events}}, then...)
}

// ending returns the payloads that end an attempt.
func ending(now *state.State, over *mail.AttemptOver) []proto.Message {
	payloads := now.Cancellations()
	if over.Accepted {
		payloads = append(payloads, &messages.PromptAccepted{})
	}
	if over.Notice != nil {
		payloads = append(payloads, over.Notice)
	}
	if over.Checked != nil {
		payloads = append(payloads, over.Checked)
	}
	if over.Ended != nil {
		payloads = append(payloads, over.Ended)
	}
	return payloads
}

// tellRun is the effect that gives a run between two attempts the state.
type tellRun struct{}

// storeStep stores what a run does between two attempts.
func storeStep(log *journal, msg *mail.Step) effects {
	id := log.state.GetRun().GetId()
	var events []*messages.Event
	if msg.Checked != nil {
		events = log.inRun(msg.Checked)
	}
	for _, note := range msg.Notes {
		events = append(events, event.In(id, 0, event.List(note))...)
	}
	if msg.Attempt != 0 {
		events = append(events, event.In(id, msg.Attempt, event.List(&messages.AttemptStarted{}))...)
	}
	if msg.Wait == nil {
		return effects{commit{events}, tellRun{}}
	}
	events = slices.Concat(events, log.stopExecution("its run is waiting"), event.In(id, 0, event.List(msg.Wait)))
	return effects{commit{events}, endAgent{}, tellRun{}}
}
