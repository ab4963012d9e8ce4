// Package run is the actor of one started run. It owns the run's attempts, and is
// the gate for all that an attempt writes: a stop and a finished replacement both
// arrive in its mailbox, so one of them is first. It is part of the runtime's
// inside, and its API may change: hosts use package agentruntime.
package run

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Props returns the props of the run that the state has just started, with its first attempt.
// The message is read from the log if it is nil. With direct, the attempt's write is committed already.
func Props(w *deps.Deps, session *actor.PID, started *state.State, message *messages.UserMessage, direct *mail.Direct) *actor.Props {
	return w.Props(func() actor.Actor {
		return &run{
			deps: w, session: session, started: started, first: message, direct: direct,
			attempt: attempt{number: 1}, replaced: map[string]bool{},
		}
	})
}

// phase is how far the current attempt has come.
type phase int

const (
	gathering  phase = iota // waiting for its messages to be read or stored
	attaching               // the session is finding it a native session
	composing               // the handoff and the skills are being read
	delivering              // its one write is being committed
	turning                 // the agent has the prompt
	cancelling              // the agent has been asked to stop
	ended                   // the run is over, and no attempt is current
)

type run struct {
	deps          *deps.Deps
	self, session *actor.PID
	started       *state.State
	first         *messages.UserMessage
	direct        *mail.Direct

	attempt attempt
	// unsent are the messages for the next attempt, and missing counts what it still waits for.
	unsent  []message
	missing int
	goal    mail.Goal
	// stop is why the run is to end, once that is decided.
	stop  *messages.Failure
	timer deps.Timer

	// replaced holds the agents whose native session this run has replaced.
	replaced map[string]bool
	// fallbacks are those not yet tried; nil stands for the session's own agent.
	// passedOver says what came of the others.
	fallbacks  []*mail.Target
	passedOver []string
	limit      *messages.Failure
	misfires   int
}

type attempt struct {
	number   uint32
	phase    phase
	messages []message
	attached *mail.Attached
	content  []*messages.Content
	handoff  bool
	accepted bool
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
		r.begin() // direct.go
	case *gathered:
		r.gathered(msg) // prepare.go
	case *mail.Attached:
		if r.current(msg.Attempt, attaching) {
			r.compose(msg)
		}
	case *composed:
		if r.current(msg.attempt, composing) {
			r.deliver(msg)
		}
	case *mail.Delivered:
		if r.current(msg.Attempt, delivering) {
			r.prompt() // turn.go
		}

	case *mail.Updates:
		r.pass(msg)
	case *mail.Ask:
		r.ask(msg)
	case *mail.Permitted:
		r.hear()
	case *mail.TurnEnded:
		if r.inTurn(msg.Attempt) {
			r.turnEnded(msg) // outcome.go
		}
	case *mail.Detached:
		if r.current(msg.Attempt, r.attempt.phase) {
			r.detached(msg.Cause)
		}

	case *mail.Stop:
		r.stopFor(msg.Cause) // stop.go
	case *mail.Steer:
		r.steer(msg)
	case *deps.Tick:
		msg.Fire()
	case *actor.Stopping:
		r.timer.Stop()
	}
}

// current is the gate: whatever carries another attempt, or comes after the end, changes nothing.
func (r *run) current(number uint32, at phase) bool {
	return r.attempt.phase != ended && r.attempt.number == number && r.attempt.phase == at
}

func (r *run) inTurn(number uint32) bool {
	return r.current(number, turning) || r.current(number, cancelling)
}

func (r *run) id() uint64 { return r.started.GetRun().GetId() }

func (r *run) tell(message mail.Message) { r.deps.Send(r.session, message) }
