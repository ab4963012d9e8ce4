// Package session is the actor of one session: the only writer of its log. It
// holds the settings snapshot, the restore sequence and the queue of runs. It is
// part of the runtime's inside, and its API may change: hosts use package agentruntime.
//
// A handler returns effects, which are plain values. The actor carries them out in order,
// and takes its next message only when all are done. So every handler sees a state that
// is committed, and the steps of one command are never mixed with another's.
package session

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Props returns the props of a session's actor.
func Props(d *deps.Deps, wake mail.Wake) *actor.Props {
	return d.Props(func() actor.Actor {
		s := &session{deps: d, id: wake.Session, phase: &waking{wake}, caller: wake.Caller, log: journal{state: state.New()}}
		s.requests.hooked = d.Hooks.Permit != nil
		if wake.Yield {
			s.departure.reason, s.departure.passing = yielding, true
		}
		return s
	}, actor.WithSupervisor(deps.Escalate{}))
}

// phase is what a session is doing.
type phase interface{ isPhase() }

type (
	// waking lasts until the log is in order.
	waking struct{ mail.Wake }
	idle   struct{}
	// halted says that the supervisor has been asked to stop the actor.
	halted struct{}
)

func (*waking) isPhase()    {}
func (idle) isPhase()       {}
func (*operation) isPhase() {}
func (*activeRun) isPhase() {}
func (halted) isPhase()     {}

type session struct {
	deps  *deps.Deps
	ctx   actor.Context
	id    string
	phase phase

	agenda    agenda
	inbox     inbox
	log       journal
	queue     queue
	requests  requests
	files     files
	departure departure
	keys      keys
	family    *family
	parent    parent

	// agent is nil while there is no process, and attaching unless a native session is being made ready.
	agent       *link
	attaching   *attaching
	attachTimer deps.Timer
	caller      mail.Caller
	// stops are answered when the run or the operation in progress has ended.
	stops []*mail.Call
	// reported is what the supervisor and admission were last told.
	reported struct{ busy, working bool }
}

func (s *session) Receive(ctx actor.Context) {
	s.ctx = ctx
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		s.load()
	case *actor.Stopping:
		// Messages keep coming until its children have stopped, and must start no more of them.
		s.phase = halted{}
		s.queue.timer.Stop()
		s.departure.timer.Stop()
		s.attachTimer.Stop()
		s.requests.forget()
		s.family.stopTimers()
		return
	case mail.Message:
		if s.phase != (halted{}) {
			s.receive(msg)
		}
	default:
		return
	}
	s.proceed()
}

// receive deals at once with what the agenda waits for, and with reads. The rest goes into the inbox.
func (s *session) receive(message mail.Message) {
	switch msg := message.(type) {
	case *mail.Appended:
		s.agenda.resume(s.appended(msg.Err))
	case *mail.Verdict:
		s.agenda.resume(s.obey(msg))
	case *loaded:
		s.agenda.resume(s.recover(msg))
	case *keyFound:
		s.agenda.resume(s.enqueueOnce(msg))
	case *commandFound:
		s.agenda.resume(nil)
		s.agenda.push(s.callOnce(msg))
	case *pageRead:
		s.agenda.resume(s.copyPage(msg))
	case *nativeClaimed:
		s.agenda.resume(msg.next(s.log.state, s.operation().call))
	case *logDeleted:
		s.agenda.resume(s.failIf(msg.err))
	case *straysEnded:
		msg.warn(s.deps.Logger, s.id)
		s.agenda.resume(nil)
	case *mail.Freed:
		s.agenda.resume(s.freed(msg))
	case *mailboxRead:
		s.agenda.resume(nil)

	case *mail.Call:
		if !s.answerRead(msg) {
			s.inbox.add(msg)
		}
	case *mail.Exited:
		if s.agent.noteExit(msg) {
			s.agenda.resume(effects{endAgent{}})
		} else {
			s.inbox.add(msg)
		}
	case *mail.Updates:
		if !s.agenda.waiting {
			// What is right behind them in the mailbox can go into the same commit.
			s.agenda.wait()
			s.deps.Send(s.ctx.Self(), &mailboxRead{})
		}
		s.inbox.add(msg)
	default:
		s.inbox.add(msg)
	}
}

// proceed carries out effects and handles messages, until it must wait or has nothing left.
func (s *session) proceed() {
	for changed := true; s.phase != (halted{}); {
		s.reportBusy()
		if s.agenda.waiting {
			return
		}
		if next := s.agenda.pop(); next != nil {
			s.agenda.push(s.carryOut(next))
			changed = true
			continue
		}
		if changed {
			s.inbox.wantAdvance()
		}
		message := s.inbox.take()
		if message == nil {
			return
		}
		s.agenda.push(s.handle(message))
		changed = message != advance{}
	}
}

// reportBusy runs before every effect and publication, so no caller hears of a change before the supervisor does,
// and admission never takes a new agent, or one that works outside a turn, for an idle one.
func (s *session) reportBusy() {
	busy := s.busy()
	if working := busy || s.log.state.GetBackgroundWork() || s.agent.hasOpenCall(); working != s.reported.working {
		s.reported.working = working
		s.deps.Send(s.deps.Admission, &mail.Activity{Session: s.id, Busy: working})
	}
	if busy != s.reported.busy {
		s.reported.busy = busy
		s.deps.Send(s.deps.Supervisor, &mail.Activity{Session: s.id, Busy: busy})
	}
}

func (s *session) busy() bool {
	return s.operation() != nil || s.log.state.GetRun() != nil || len(s.log.state.GetQueue()) > 0
}

// handle takes one message from the inbox.
func (s *session) handle(message any) effects {
	if tagged, ok := message.(interface{ Sender() *actor.PID }); ok && !s.agent.is(tagged.Sender()) {
		return nil
	}
	switch msg := message.(type) {
	case *deps.Tick:
		return s.handle(msg.Take())
	case advance:
		return s.advance()
	case *mail.Answer:
		return s.answered(msg)
	case outOfPatience:
		return s.family.refuseStops()
	case *mail.Call:
		return s.call(msg)
	case *mail.Evict, *mail.Close, *mail.Drain, stillIdle, outOfTime:
		return s.giveWay(msg)

	case *mail.Attach:
		return s.attachRun(msg)
	case *mail.Deliver:
		return s.deliver(msg)
	case *mail.Steer:
		return s.recordSteer(msg)
	case *mail.Delegating:
		return s.run().delegate(&s.log, msg, s.deps.Limits.Children)
	case *mail.Step:
		return storeStep(&s.log, msg)
	case *mail.AttemptOver:
		return s.endAttempt(msg)
	case *mail.Checkpoint:
		if msg.After {
			return s.files.add(afterRun, nil)
		}
		return s.files.add(beforeRun, nil)
	case *mail.Synced:
		return s.synced(msg)
	case *mail.Progress:
		return effects{commit{s.log.inRun(&messages.WorkspaceProgressed{Text: msg.Text})}}
	case *mail.Withdraw:
		return append(s.requests.hearings.cancel(), commit{s.log.cancelRequests()})

	case *mail.Launching, *mail.Launched, *mail.Opened, *mail.Applied, timedOut:
		return s.attaching.Step(msg)
	case *mail.Exited:
		if s.attaching != nil {
			return s.attaching.Step(msg)
		}
		return effects{report{msg.Cause, s.situation(mail.Resting)}, detach{msg.Cause}}
	case *mail.Updates:
		return s.record(msg)
	case *mail.Ask:
		return append(s.asked(msg), repay{[]credit.Loan{msg.Loan}})
	case *heard:
		ask, then := s.requests.heard(&s.log, msg)
		if ask != nil {
			return s.asked(ask)
		}
		return then
	case *mail.Retract:
		return s.requests.retract(&s.log, msg.Token)
	}
	return nil
}

// run returns the run in progress, or nil.
func (s *session) run() *activeRun {
	r, _ := s.phase.(*activeRun)
	return r
}

// operation returns the operation in progress, or nil.
func (s *session) operation() *operation {
	o, _ := s.phase.(*operation)
	return o
}
