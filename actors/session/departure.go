package session

import (
	"cmp"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// departure is how a session gives up its agent and then leaves memory: when it stays idle, or is told to.
type departure struct {
	reason  reason
	deletes []*mail.Call
	// passing says that this node cannot host the session, and has woken it only to put its log in order.
	passing bool
	// parking says that the agent is to end as soon as the session is idle.
	parking bool
	// freed says what became of the files, and before is the reason that a delete overrode.
	freed  *messages.DeleteSessionResponse
	before reason
	// timer was set when the log ended at the event idleAt.
	timer  deps.Timer
	idleAt uint64
	// lastCheckpoint is how far a shutdown's wait for the disk has come.
	lastCheckpoint wait
}

// reason is why a session starts no more runs, and leaves once it has none. A later one overrides an earlier.
type reason int

const (
	staying reason = iota
	yielding
	closing
	deleting
)

// stillIdle is the message of the departure's timer.
type stillIdle struct{}

type wait int

const (
	notBegun wait = iota
	begun
	givenUp
)

// outOfTime is the timer's message while a shutdown waits for the disk.
type outOfTime struct{}

type logDeleted struct {
	mail.Private
	err error
}

// next returns what an idle session does about leaving, or nil if it stays.
func (p *departure) next(log *journal, children *family, from *parent) effects {
	switch p.reason {
	case deleting:
		if calls, gone := children.deleteAll(log.state); !gone {
			return calls
		}
		if call, told := from.takeLeave(log.state); !told {
			return call
		}
		return remove()
	case closing:
		return append(park(log, "the runtime was shut down"), leave{})
	case yielding:
		return append(park(log, "the session is moving to another node"), leave{})
	default:
		return nil
	}
}

// catchesUp reports whether an idle session may go to its disk. One that is closing still closes
// a turn, or whatever the user edits until the next start would count as that turn's.
func (p *departure) catchesUp(now *state.State) bool {
	return p.reason < closing || p.reason == closing && now.GetFiles().GetOpenRun() != 0 && p.lastCheckpoint != givenUp
}

func (p *departure) allowLastCheckpoint(d *deps.Deps, self *actor.PID) {
	if p.lastCheckpoint == notBegun || !p.timer.Running() {
		p.lastCheckpoint = begun
		p.timer.Set(d, self, d.Limits.StopTimeout, outOfTime{})
	}
}

// rest keeps the timer that ends work outside a turn, parks an idle agent, or takes a session without one out of memory.
func (p *departure) rest(d *deps.Deps, self *actor.PID, log *journal, agent *link) effects {
	working, after := log.state.GetBackgroundWork(), d.Limits.ParkAfter
	switch {
	case p.timer.Running() && p.idleAt == log.state.GetSeq():
		return nil
	case agent == nil:
		after = d.Limits.UnloadAfter
	case agent.calls.Open() && !working:
		return effects{commit{event.List(&messages.BackgroundWork{Active: true})}}
	case agent.calls.Open() || log.state.Waiting():
		after = max(after, d.Limits.BackgroundWork)
	case working:
		after = min(after, quietTime)
	}
	p.idleAt = log.state.GetSeq()
	p.timer.Set(d, self, after, stillIdle{})
	return nil
}

// mayDelete says why a delete's conditions do not hold, or returns nil.
func (s *session) mayDelete(request *messages.DeleteSessionRequest) *messages.Failure {
	now, age := s.log.state, request.GetOlderThan().AsDuration()
	switch {
	case request.GetIfIdle() && (s.busy() || now.GetBackgroundWork() || len(now.Working()) > 0):
		return fault.New(fault.Busy, "session %q is at work, so it was not deleted", s.log.name())
	case age > 0 && s.deps.Clock.Now().Sub(now.GetUpdateTime().AsTime()) < age:
		return fault.New(fault.Conflict, "session %q has been used within %v, so it was not deleted", s.log.name(), age)
	}
	return nil
}

func (p *departure) delete(log *journal, call *mail.Call) effects {
	if p.reason != deleting {
		p.before = p.reason
	}
	p.reason, p.deletes = deleting, append(p.deletes, call)
	cause := fault.New(fault.Stopped, "the session was deleted")
	return effects{commit{endRuns(messages.RunStatus_RUN_STATUS_CANCELLED, cause, log.state.GetQueue()...)}, interrupt{cause: cause}}
}

func (p *departure) refuseDeletes(cause *messages.Failure) (refusals effects) {
	for _, call := range p.deletes {
		refusals = append(refusals, refuse{call, cause})
	}
	p.reason, p.deletes = p.before, nil
	return refusals
}

func (p *departure) ask(why reason) { p.reason, p.before = max(p.reason, why), max(p.before, why) }

func park(log *journal, why string) effects {
	return effects{commit{log.stopExecution(why)}, endAgent{}}
}

func remove() effects { return effects{endAgent{}, endStrays{}, freeFiles{}, deleteLog{}, gone{}} }

// giveWay handles all that asks a session for its agent or its memory.
func (s *session) giveWay(message any) effects {
	p := &s.departure
	switch message.(type) {
	case *mail.Drain:
		p.ask(yielding)
	case *mail.Close:
		p.ask(closing)
		return effects{interrupt{cause: fault.RuntimeClosed()}}
	case *mail.Evict:
		if s.reported.working {
			return effects{send{s.deps.Admission, &mail.EvictDeclined{Session: s.id}}}
		}
		return park(&s.log, "it was parked to make room for another agent")
	case outOfTime:
		p.lastCheckpoint = givenUp
	case stillIdle:
		switch {
		case p.idleAt != s.log.state.GetSeq() || s.busy() || len(s.files.errands) > 0:
		case s.log.state.GetBackgroundWork() && !s.agent.hasOpenCall() && !s.log.state.Waiting():
			return effects{commit{event.List(&messages.BackgroundWork{})}}
		case s.agent != nil:
			return park(&s.log, "it was idle")
		case len(s.log.state.Working()) == 0:
			return effects{leave{}}
		}
	}
	return nil
}

// leave asks to be stopped. If it is only idle and a call crosses the request, the supervisor ignores it.
func (s *session) leave() {
	final := s.departure.reason == yielding || s.departure.reason == closing
	if final {
		s.phase = halted{}
	}
	s.deps.Send(s.deps.Supervisor, &mail.Leave{Session: s.id, Final: final})
}

func (s *session) gone() {
	for _, call := range s.departure.deletes {
		s.answer(call, cmp.Or(proto.CloneOf(s.departure.freed), &messages.DeleteSessionResponse{}))
	}
	cause := fault.NoSession(cmp.Or(s.log.name(), s.id))
	s.deps.Feed.End(s.id, cause)
	s.halt(cause, true)
}
