package session

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// queue watches the time-outs of the runs, which are themselves in the state.
type queue struct {
	// timer fires when the run numbered timedRun times out.
	timer    deps.Timer
	timedRun uint64
}

// overdue returns the run whose time is up, or nil. It keeps its timer on the next.
// A run that is being stopped needs no time-out.
func (q *queue) overdue(d *deps.Deps, self *actor.PID, now *state.State, stopping bool) *state.Run {
	var first *state.Run
	for _, r := range append([]*state.Run{now.GetRun()}, now.GetQueue()...) {
		if r.GetDeadline() == nil || r == now.GetRun() && stopping {
			continue
		}
		if first == nil || r.GetDeadline().AsTime().Before(first.GetDeadline().AsTime()) {
			first = r
		}
	}
	if first == nil {
		q.timer.Stop()
		return nil
	}
	left := first.GetDeadline().AsTime().Sub(d.Clock.Now())
	if left <= 0 {
		return first
	}
	if !q.timer.Running() || q.timedRun != first.GetId() {
		q.timedRun = first.GetId()
		q.timer.Set(d, self, left, advance{})
	}
	return nil
}

// advance begins whatever comes next, once nothing is in progress.
func (s *session) advance() effects {
	if _, asleep := s.phase.(*waking); asleep {
		return nil
	}
	now := s.log.state
	if late := s.queue.overdue(s.deps, s.ctx.Self(), now, s.run() != nil && s.run().stopped); late != nil {
		cause := fault.New(fault.TimedOut, "the run was stopped at its time-out")
		if late == now.GetRun() {
			return effects{interrupt{cause: cause}}
		}
		return effects{commit{endRuns(messages.RunStatus_RUN_STATUS_CANCELLED, cause, late)}}
	}
	if then := s.keepPromises(); then != nil {
		return then
	}
	if next := s.files.next(now, s.caller, s.phase == idle{} && now.GetRun() == nil && s.departure.catchesUp(now)); next != nil {
		s.tellWorkspace(next)
	}
	switch {
	case s.phase != idle{}, s.departure.reason == yielding && s.files.underWay:
		// Files are stored before the session moves on, so that they follow it.
		s.departure.timer.Stop()
	case s.departure.reason == closing && s.files.underWay && s.departure.catchesUp(now):
		s.departure.allowLastCheckpoint(s.deps, s.ctx.Self())
	case s.departure.reason != staying:
		return s.departure.next(&s.log, s.kin(), &s.parent)
	case s.departure.parking && (len(now.GetQueue()) > 0 || !now.GetBackgroundWork()):
		return park(&s.log, "it was parked")
	case now.GetRun() != nil:
		return effects{spawnRun{}}
	case len(now.GetQueue()) > 0:
		return effects{commit{startEvents(now.GetQueue()[0].GetId())}, spawnRun{}}
	case s.files.underWay:
		// Its rest begins when the disk is done.
		s.departure.timer.Stop()
	default:
		return s.departure.rest(s.deps, s.ctx.Self(), &s.log, s.agent)
	}
	return nil
}

// keepPromises returns what the state calls for, whatever is in progress, or nil.
func (s *session) keepPromises() effects {
	now, r := s.log.state, s.run()
	if r != nil && !r.stopped {
		waits := now.GetRun().GetWaiting() != nil
		if spent := now.OverBudget(); spent != nil && (now.GetRun().GetOpen() || waits) {
			return effects{interrupt{cause: spent}}
		}
		if waits && s.departure.reason == yielding {
			return effects{interrupt{cause: fault.RuntimeClosed()}}
		}
	}
	if answers := s.requests.overdue(s.deps, s.ctx.Self(), now); answers != nil {
		return effects{commit{s.log.inRun(answers...)}}
	}
	then := s.parent.report(now)
	if f := s.kin(); f != nil && s.departure.reason != deleting && !s.departure.passing {
		then = append(then, f.tend(now, s.caller)...)
	}
	return then
}

func startEvents(id uint64) []*messages.Event {
	return append(event.In(id, 0, event.List(&messages.RunStarted{})), event.In(id, 1, event.List(&messages.AttemptStarted{}))...)
}

func endRuns(status messages.RunStatus, cause *messages.Failure, runs ...*state.Run) (events []*messages.Event) {
	for _, r := range runs {
		events = append(events, event.In(r.GetId(), 0, event.List(&messages.RunEnded{Status: status, Cause: cause}))...)
	}
	return events
}
