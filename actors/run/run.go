// Package run is the actor of one started run. It is part of the runtime's inside,
// and its API may change: hosts use package agentruntime.
//
// A run is a loop of attempts. Each goes through before (before.go), turn (turn.go) and
// after (after.go), and then a pure function decides whether the run ends or goes on
// (decide.go). A run with a check, a schema or children, or one that carries on, may pause between
// two attempts (between.go), and then goes by its log alone (next.go). Slow work is done outside the mailbox, so a stop can end any stage.
package run

import (
	"context"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Props returns the props of the run that the state has just started, with its first attempt,
// or of one that an earlier actor has left between two attempts.
// The message is read from the log if it is nil. With direct, the attempt's write is committed already.
func Props(d *deps.Deps, session *actor.PID, started *state.State, caller mail.Caller, message *messages.UserMessage, direct *mail.Direct) *actor.Props {
	return d.Props(func() actor.Actor {
		return &run{
			deps: d, session: session, started: started, caller: caller, first: message, direct: direct,
			gate: gate{attempt: started.GetRun().GetAttempt()}, worked: started.GetRun().GetShown() != 0, allowed: started.GetRun().GetShown() != 0,
			course: course{
				bounds: d.Limits, agent: started.GetAgent(), replaced: map[string]bool{}, carriesOn: started.GetRun().CarriesOn(), reviews: reviewed(started),
			},
		}
	})
}

type run struct {
	deps          *deps.Deps
	self, session *actor.PID
	started       *state.State
	caller        mail.Caller
	first         *messages.UserMessage
	direct        *mail.Direct

	gate    gate
	attempt attempt
	course  course
	pause   pause
	// allowed says that the host's hook has let the run begin, and surveyed that this actor has looked up its fallbacks.
	allowed, surveyed bool
	// unsent are the messages for the next attempt, and missing counts what it still waits for.
	unsent  []message
	missing int
	// worked says that an agent has had a prompt. last is the end of the run, once that is decided.
	worked bool
	last   *mail.AttemptOver
	timer  deps.Timer
	// cancelTask ends the slow work of the current stage, if it has any.
	cancelTask context.CancelFunc
}

// attempt is what the current attempt has gathered.
type attempt struct {
	messages []message
	attached *mail.Attached
	content  []*messages.Content
	handoff  bool
	// sent says that the provider was given the prompt, and accepted that the agent has begun work on it.
	sent, accepted bool
	// answered says that the agent has written text, or need not, as the prompt is one of its own commands.
	answered bool
	heard    time.Time
}

type message struct {
	seq     uint64
	content []*messages.Content
}

func (r *run) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		r.self = ctx.Self()
		r.begin()
	case *actor.Stopping:
		r.endStage()
	case *deps.Tick:
		r.handle(msg.Take())
	default:
		r.handle(msg)
	}
}

func (r *run) handle(message any) {
	switch msg := message.(type) {
	case *gathered:
		r.gathered(msg)
	case *hookAnswered:
		r.hookAnswered(msg)
	case *mail.Stepped:
		r.stepped(msg.State)
	case *worked:
		r.reviewed(msg)
	case *mail.Nudge, quotaDue:
		if r.gate.stage == waiting {
			r.step(&mail.Step{})
		}
	case *mail.Checkpointed:
		r.checkpointed(msg)
	case *mail.Attached:
		if r.gate.admits(msg.Attempt, attaching) {
			r.compose(msg)
		}
	case *composed:
		r.write(msg)
	case *mail.Delivered:
		switch {
		case !r.gate.admits(msg.Attempt, delivering):
		case r.course.goal.Reset:
			r.after(outcome{cleared: true, unsent: true})
		default:
			r.prompt()
		}
	case *mail.Detached:
		if r.gate.admits(msg.Attempt, r.gate.stage) {
			r.after(r.attempt.detached(msg.Cause))
		}

	case *mail.Updates:
		r.pass(msg)
	case *mail.Ask:
		r.ask(msg)
	case *mail.Delegating:
		r.delegating(msg.Call)
	case *mail.Retract:
		if r.gate.stage != ended {
			r.tell(msg)
		}
	case *mail.Permitted:
		r.hear()
	case silence:
		r.checkSilence()
	case *mail.TurnEnded:
		if r.gate.inTurn(msg.Attempt) {
			r.after(outcomeOf(msg, r.gate.stage == cancelling))
		}

	case *mail.Stop:
		r.stop(msg.Cause)
	case *mail.Steer:
		r.steer(msg)
	case stopIgnored:
		r.after(r.attempt.killed(r.deps.Limits.StopTimeout))
	}
}

// work runs the slow part of a stage outside the mailbox. Its context ends with the stage.
func (r *run) work(task func(context.Context) mail.Message) {
	ctx, cancel := context.WithCancel(r.deps.Context)
	r.endStage()
	r.cancelTask = cancel
	r.deps.Go(r.self, func() mail.Message { return task(ctx) })
}

func (r *run) endStage() {
	r.timer.Stop()
	if r.cancelTask != nil {
		r.cancelTask()
		r.cancelTask = nil
	}
}

func (r *run) id() uint64 { return r.started.GetRun().GetId() }

func (r *run) tell(message mail.Message) { r.deps.Send(r.session, message) }
