// Package session is the actor of one session: the only writer of its log. It
// holds the settings snapshot, the restore sequence and the queue of runs. It is
// part of the runtime's inside, and its API may change: hosts use package agentruntime.
package session

import (
	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

// Props returns the props of a session's actor.
func Props(w *deps.Deps, wake mail.Wake) *actor.Props {
	return w.Props(
		func() actor.Actor {
			return &session{deps: w, id: wake.Session, wake: wake, state: state.New(), yielding: wake.Yield}
		},
		actor.WithSupervisor(supervision.Escalate()),
	)
}

type session struct {
	deps *deps.Deps
	ctx  actor.Context
	id   string
	wake mail.Wake

	// state is what is committed. It is replaced and never changed, so other actors can be given it.
	state *state.State
	epoch uint64
	// unsaved is the size of the events since the last checkpoint.
	unsaved int
	awake   bool

	// wait is what the session must hear before it handles the inbox.
	wait      wait
	inbox     []any
	advancing bool

	link       *link
	attachment *attachment
	run        *activeRun
	// operation is a command that needs the agent, and so excludes runs.
	operation *mail.Call
	deleting  []*mail.Call
	// A session that is closing or yielding starts no run, and leaves once it has none.
	closing, yielding bool

	busy bool
	// deadline is set for the run timed.
	deadline deps.Timer
	timed    uint64
	// idle was set when the log ended at idleSince.
	idle      deps.Timer
	idleSince uint64
}

func (s *session) Receive(ctx actor.Context) {
	s.ctx = ctx
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		s.load() // wake.go
	case *actor.Stopping:
		s.stopTimers()
		return
	case *mail.Appended:
		s.appended(msg.Err) // commit.go
	case *resumed:
		s.resume(msg.then) // inbox.go
	case mail.Message:
		s.accept(msg)
	default:
		return
	}
	s.drain()
	s.reportActivity()
}

// handle takes one message from the inbox, at a moment when all that came before it is committed.
func (s *session) handle(message any) {
	if tagged, ok := message.(fromAgent); ok && !s.link.is(tagged.Sender()) {
		return
	}
	switch msg := message.(type) {
	case *mail.Call:
		s.call(msg) // calls.go
	case *mail.Evict:
		s.evict() // leave.go
	case *mail.Close:
		s.close()
	case *mail.Drain:
		s.yielding = true
	case *deps.Tick:
		msg.Fire()
	case advance:
		s.advance() // queue.go

	case *mail.Attach:
		s.attachRun(msg) // attempts.go
	case *mail.Deliver:
		s.deliver(msg)
	case *mail.Steer:
		s.recordSteer(msg)
	case *mail.AttemptOver:
		s.endAttempt(msg)

	case *mail.Launching:
		s.launching(msg.Waiting) // connect.go
	case *mail.Launched:
		s.open()
	case *mail.Opened:
		s.opened(msg)
	case *mail.Applied:
		s.applied(msg) // restore.go
	case *mail.Exited:
		s.exited(msg.Cause) // link.go

	case *mail.Updates:
		s.record(msg) // updates.go
	case *mail.Ask:
		s.ask(msg) // permissions.go
	case *mail.Withdraw:
		s.withdraw(nil)
	}
}

func (s *session) info() *messages.SessionInfo {
	info := s.state.Info()
	if s.link != nil && s.attachment == nil {
		info.Catalog = proto.CloneOf(s.link.catalog)
	}
	return info
}

func (s *session) stopTimers() {
	s.deadline.Stop()
	s.idle.Stop()
	if s.attachment != nil {
		s.attachment.timer.Stop()
	}
}
