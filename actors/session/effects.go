package session

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/actors/run"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// effect is one of the types below, or of an attaching's. Each sees the state that those before it have left.
type effect interface{ isEffect() }

type effects []effect

// These make the agenda wait.
type (
	// commit stores events, then changes the state, then publishes.
	commit struct{ events []*messages.Event }
	// report tells the supervisor of a failure, and obeys its verdict.
	report struct {
		cause *messages.Failure
		at    mail.Situation
	}
	// endAgent returns once the agent, if there is one, is gone. With kill it gets no time to save.
	endAgent struct{ kill bool }
	// endStrays ends what has left the process groups of the session's agents.
	endStrays struct{}
	// freeFiles commits and removes a worktree, and frees the checkpoints. If it fails, the agenda is dropped.
	freeFiles struct{}
	deleteLog struct{}
	// readPage goes on with a fork's copy.
	readPage struct{ *fork }
)

// These tell others.
type (
	send struct {
		to      *actor.PID
		message mail.Message
	}
	tellAgent struct{ message mail.Message }
	answer    struct {
		call     *mail.Call
		response any
	}
	// describe answers with the session's info.
	describe struct{ call *mail.Call }
	refuse   struct {
		call  *mail.Call
		cause *messages.Failure
	}
	repay struct{ loans []credit.Loan }
	// serve hands the run its native session, and the events of the move there if they are the run's to write.
	serve struct{ move []*messages.Event }
	// detach tells a run that was served that it has no agent.
	detach struct{ cause *messages.Failure }
)

// These change what the session is doing.
type (
	// woke says that the log is in order. The call, if there is one, has just created it.
	woke     struct{ creator *mail.Call }
	spawnRun struct {
		message *messages.UserMessage
		direct  *mail.Direct
	}
	attachFor struct{ goal mail.Goal }
	// attached ends an attaching whose outcome is stored.
	attached      struct{}
	recordAttempt struct{ *mail.AttemptOver }
	// interrupt ends whatever is in progress. The stop, if there is one, is answered after that.
	interrupt struct {
		cause *messages.Failure
		stop  *mail.Call
	}
	// becomeIdle ends the run or the operation. An operation has failed if there is a cause.
	becomeIdle struct{ cause *messages.Failure }
	// adopt makes what callers have brought the session's.
	adopt struct{ caller mail.Caller }
	// leave asks the supervisor to stop the actor, and gone says that the session no longer exists.
	leave struct{}
	gone  struct{}
)

// carryOut returns the effects that must follow this one at once.
func (s *session) carryOut(next effect) effects {
	d := s.deps
	switch e := next.(type) {
	case commit:
		if len(s.keys.open) > 0 {
			e.events = append(e.events, s.keys.receipts(s.agenda.stack, s.operation(), s.stops)...)
		}
		if len(e.events) > 0 {
			s.agenda.wait()
			d.Send(d.Writer, s.log.begin(s.ctx.Self(), s.id, e.events, d.Clock.Now()))
		}
	case report:
		s.agenda.wait()
		e.at.Suspect.Run = s.log.state.GetRun().GetId()
		d.Send(d.Supervisor, &mail.Failed{From: s.ctx.Self(), Cause: e.cause, Situation: e.at})
	case endAgent:
		s.endAgent(e.kill)
	case endStrays:
		id := s.id
		s.await(func() mail.Message {
			return &straysEnded{err: d.Try(func() error { return d.Host.EndStrays(d.Context, id) })}
		})
	case freeFiles:
		if s.log.state.KeepsFiles() {
			s.agenda.wait()
			s.tellWorkspace(&mail.Free{State: s.log.state})
		}
	case storeRewind:
		return s.operation().storeRewind(&s.log, &s.inbox, e.plan)
	case deleteLog:
		id, epoch := s.id, s.log.epoch
		s.await(func() mail.Message { return &logDeleted{err: d.Store.Delete(d.Context, id, epoch)} })
	case readPage:
		if e.after == e.through() {
			return e.end(&s.log, &s.files, s.operation().call)
		}
		s.await(func() mail.Message { return e.read(d) })
	case claimNative:
		id := s.id
		s.await(func() mail.Message { return e.ask(d, id) })

	case send:
		d.Send(e.to, e.message)
	case tellAgent:
		if s.agent != nil {
			d.Send(s.agent.pid, e.message)
		}
	case answer:
		if s.keys.owed(e.call) {
			return effects{commit{}, e}
		}
		s.answer(e.call, e.response)
	case describe:
		if s.keys.owed(e.call) {
			return effects{commit{}, e}
		}
		s.answer(e.call, s.describe(e.call))
	case refuse:
		s.keys.end(e.call, &s.inbox)
		d.Send(d.Supervisor, &mail.Answer{Call: e.call, Failure: e.cause})
	case callChild:
		e.send(d, s.ctx.Self())
	case consult:
		e.start(d, s.ctx.Self(), s.log.state)
	case tellRun:
		d.Send(s.run().pid, &mail.Stepped{State: s.log.state})
	case nudge:
		if r := s.run(); r != nil {
			d.Send(r.pid, &mail.Nudge{})
		}
	case repay:
		for _, loan := range e.loans {
			loan.Repay()
		}
	case serve:
		return s.serve(e.move)
	case detach:
		if r := s.run(); r != nil && r.served {
			return r.detach(e.cause)
		}

	case woke:
		s.phase = idle{}
		d.Send(d.Supervisor, &mail.Woke{Session: s.id})
		if s.log.state.GetRun() != nil && s.departure.reason == staying {
			return effects{spawnRun{}}
		}
		return s.establish(e.creator)
	case spawnRun:
		props := run.Props(d, s.ctx.Self(), s.log.state, s.caller, e.message, e.direct)
		s.phase = &activeRun{pid: s.ctx.Spawn(props), attempt: s.log.state.GetRun().GetAttempt(), served: e.direct != nil}
	case attachFor:
		return s.attach(planFor(s.log.state, s.agent.process(), e.goal))
	case attached:
		s.agent.catalog = s.attaching.process.catalog
		if s.attaching.path != inPlace {
			s.agent.leaveNative()
		}
		s.dropAttaching()
	case recordAttempt:
		return s.recordAttempt(e.AttemptOver, nil)
	case interrupt:
		return s.interrupt(e.cause, e.stop)
	case becomeIdle:
		return s.becomeIdle(e.cause)
	case adopt:
		s.adopt(e.caller)
	case leave:
		s.leave()
	case gone:
		s.gone()
	default:
		return s.carryOutAttaching(e)
	}
	return nil
}

// await runs a task outside the mailbox. The agenda waits for its result.
func (s *session) await(task func() mail.Message) {
	s.agenda.wait()
	s.deps.Go(s.ctx.Self(), task)
}
