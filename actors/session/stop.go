package session

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func (s *session) stop(call *mail.Call, request *messages.StopRequest) {
	cause := fault.New(fault.Stopped, "it was stopped")
	id := request.GetRun()
	if id > s.state.GetSeq() {
		s.refuse(call, fault.NoRun(s.name(), id))
		return
	}
	named := slices.DeleteFunc(slices.Clone(s.state.GetQueue()), func(r *state.Run) bool { return !request.GetAll() && r.GetId() != id })
	s.cancel(named, cause, func() {
		if id != 0 && id != s.state.GetRun().GetId() {
			s.answer(call, nil)
			return
		}
		s.interrupt(cause, func() { s.answer(call, nil) })
	})
}

func (s *session) cancel(queued []*state.Run, cause *messages.Failure, then func()) {
	s.commit(endRuns(messages.RunStatus_RUN_STATUS_CANCELLED, cause, queued...), then)
}

// interrupt ends whatever is in progress. It calls done, which must not commit, once that has ended.
func (s *session) interrupt(cause *messages.Failure, done func()) {
	switch {
	case s.run != nil:
		s.run.stopped = true
		s.run.afterEnd = append(s.run.afterEnd, done)
		s.deps.Send(s.run.pid, &mail.Stop{Cause: cause})
	case s.operation != nil:
		s.attachment.afterEnd = done
		s.failAttachment(cause)
	default:
		s.withdraw(done)
	}
}

// watchDeadlines stops a run whose time is up, and keeps a timer on the next.
func (s *session) watchDeadlines() {
	var first *state.Run
	for _, r := range append([]*state.Run{s.state.GetRun()}, s.state.GetQueue()...) {
		if r.GetDeadline() == nil || r == s.state.GetRun() && s.run.stopped {
			continue
		}
		if first == nil || r.GetDeadline().AsTime().Before(first.GetDeadline().AsTime()) {
			first = r
		}
	}
	if first == nil {
		s.deadline.Stop()
		return
	}
	cause := fault.New(fault.TimedOut, "the run was stopped at its time-out")
	switch left := first.GetDeadline().AsTime().Sub(s.deps.Clock.Now()); {
	case left <= 0 && first == s.state.GetRun():
		s.interrupt(cause, func() {})
		s.watchDeadlines()
	case left <= 0:
		s.cancel([]*state.Run{first}, cause, nil)
	case !s.deadline.Running() || s.timed != first.GetId():
		// The tick does nothing itself: the session looks here again after every message.
		s.timed = first.GetId()
		s.deadline.Set(s.deps, s.ctx.Self(), left, func() {})
	}
}
