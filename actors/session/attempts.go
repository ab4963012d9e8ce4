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
	// attempt is the last that asked for a native session, and served says that it got one.
	attempt uint32
	served  bool
	stopped bool
	// steers are with the run, which drops them if it has ended.
	steers   []*mail.Call
	afterEnd []func()
}

// inRun gives events to the run in progress, if there is one.
func (s *session) inRun(events []*messages.Event) []*messages.Event {
	return event.In(s.state.GetRun().GetId(), s.state.GetRun().GetAttempt(), events)
}

func (s *session) attachRun(msg *mail.Attach) {
	s.run.attempt, s.run.served = msg.Attempt, false
	switch a := s.attachment; {
	case a == nil:
		s.attach(s.planFor(msg.Goal))
	case a.goal != msg.Goal:
		s.abandon(func() { s.attach(s.planFor(msg.Goal)) })
	case a.step == offered:
		s.finish()
	default:
		// The attempt before this one was steered while the agent was starting, and the start goes on.
	}
}

// serve hands the run a native session, and the events of the move there if they are the run's to write.
func (s *session) serve(move []*messages.Event) {
	view := s.state
	if len(move) > 0 {
		view = s.state.With(slices.Concat(move, s.attachment.notices)...)
		view.Seq = s.state.GetSeq()
	}
	s.run.served = true
	s.deps.Send(s.run.pid, &mail.Attached{Attempt: s.run.attempt, Provider: s.link.pid, Move: move, State: view})
}

func (s *session) detach(cause *messages.Failure) {
	s.run.served = false
	s.deps.Send(s.run.pid, &mail.Detached{Attempt: s.run.attempt, Cause: cause})
}

func (s *session) deliver(msg *mail.Deliver) {
	if !s.run.served {
		// The agent died after it was offered, and the run has been told.
		return
	}
	s.commitAttachment(msg.Events, func() { s.deps.Send(s.run.pid, &mail.Delivered{Attempt: msg.Attempt}) })
}

func (s *session) steer(call *mail.Call, request *messages.SteerRequest) {
	if s.run == nil {
		s.refuse(call, s.nothingToSteer())
		return
	}
	if limit := s.deps.Limits.Queue; len(s.run.steers) >= limit {
		s.refuse(call, fault.New(fault.Limit, "session %q is at its limit of %d steers at once", s.name(), limit))
		return
	}
	message := userMessage(request.GetContent())
	message.Steer = true
	s.run.steers = append(s.run.steers, call)
	s.deps.Send(s.run.pid, &mail.Steer{Call: call, Message: message})
}

func (s *session) nothingToSteer() *messages.Failure {
	return fault.New(fault.NothingPending, "session %q has no run to steer; send the text as a prompt", s.name())
}

func (s *session) recordSteer(msg *mail.Steer) {
	id, seq := s.state.GetRun().GetId(), s.nextSeq()
	s.commit(event.In(id, 0, event.List(msg.Message)), func() {
		s.run.steers = slices.DeleteFunc(s.run.steers, func(c *mail.Call) bool { return c == msg.Call })
		s.answer(msg.Call, id)
		s.deps.Send(s.run.pid, &mail.Steer{Message: msg.Message, Seq: seq})
	})
}

// endAttempt deals with the agent first, so that whoever sees the run end finds it failed or gone.
func (s *session) endAttempt(over *mail.AttemptOver) {
	record := func() { s.recordAttempt(over, nil, func() {}) }
	switch {
	case over.Fatal != nil && s.link != nil:
		s.dropAttachment()
		s.endExecution(s.failExecution(over.Fatal), over.Kill, record)
	case over.Run != nil && s.attachment != nil:
		s.abandon(record)
	default:
		record()
	}
}

// recordAttempt commits an attempt's end, after any updates that came before it.
func (s *session) recordAttempt(over *mail.AttemptOver, updates []*messages.Event, stored func()) {
	s.run.served = false
	id, events := s.state.GetRun().GetId(), s.cancelRequests()
	if over.Accepted {
		events = append(events, event.List(&messages.PromptAccepted{})...)
	}
	events = s.inRun(append(events, event.List(over.Ended)...))
	if over.Run != nil {
		events = append(events, event.In(id, 0, event.List(over.Run))...)
	} else {
		events = append(events, event.In(id, over.Attempt+1, event.List(&messages.AttemptStarted{}))...)
	}
	s.resolve(append(updates, events...), func() {
		stored()
		if s.link != nil {
			s.deps.Send(s.link.pid, &mail.TurnRecorded{})
		}
		if over.Run != nil {
			s.dismissRun()
		}
	})
}

func (s *session) dismissRun() {
	ended := s.run
	s.run = nil
	s.ctx.Stop(ended.pid)
	// The supervisor must know that the session is idle before any caller does.
	s.reportActivity()
	for _, call := range ended.steers {
		s.refuse(call, s.nothingToSteer())
	}
	for _, done := range ended.afterEnd {
		done()
	}
}
