package supervision

import (
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// Props returns the props of the supervisor, which wakes sessions, answers for those
// that die, and admits agent processes.
func Props(w *deps.Deps, session func(*deps.Deps, mail.Wake) *actor.Props) *actor.Props {
	report := strategy(func(_ actor.Supervisor, child *actor.PID, reason any) {
		cause, ok := reason.(*messages.Failure)
		if !ok {
			cause = fault.New(fault.Internal, "panic: %v", reason)
		}
		w.Send(w.Supervisor, &crashed{child: child, cause: cause})
	})
	return w.Props(func() actor.Actor {
		return &supervisor{
			deps: w, props: session,
			sessions: map[string]*child{}, byActor: map[string]*child{}, slots: map[string]*slot{},
		}
	}, actor.WithSupervisor(report))
}

type supervisor struct {
	deps  *deps.Deps
	ctx   actor.Context
	props func(*deps.Deps, mail.Wake) *actor.Props

	sessions map[string]*child
	byActor  map[string]*child
	// idleCount orders the moments at which sessions became idle.
	idleCount uint64

	slots    map[string]*slot
	starting int
	waiting  []*mail.Admit

	draining bool
	drained  func()
	closing  bool
	closed   func()
}

type crashed struct {
	mail.Private
	child *actor.PID
	cause *messages.Failure
}

func (s *supervisor) Receive(ctx actor.Context) {
	s.ctx = ctx
	switch msg := ctx.Message().(type) {
	case *mail.Call:
		s.call(msg) // children.go
	case *mail.Answer:
		s.answer(msg)
	case *mail.Woke:
		s.woke(s.sessions[msg.Session])
	case *mail.Leave:
		s.leave(s.sessions[msg.Session], msg.Final)
	case *mail.Broken:
		s.broke(s.sessions[msg.Session], msg.Cause, msg.Final)
	case *crashed:
		s.broke(s.byActor[msg.child.GetId()], msg.cause, false)
	case *actor.Terminated:
		s.terminated(msg.GetWho())
	case *deps.Tick:
		msg.Fire()

	case *mail.Admit:
		s.admit(msg) // admission.go
	case *mail.Settled:
		s.settle(msg)
	case *mail.Released:
		s.release(msg)
	case *mail.Activity:
		s.noteActivity(msg)
	case *mail.EvictDeclined:
		s.spare(msg.Session)

	case *mail.IsBusy:
		msg.Reply(s.busy())
	case *mail.Drain:
		s.drain(msg)
	case *mail.Close:
		s.closing, s.closed = true, msg.Done
		s.tellAll(&mail.Close{})
	}
	if s.drained != nil && len(s.sessions) == 0 {
		s.drained()
		s.drained = nil
	}
	if s.closed != nil && len(s.sessions) == 0 && len(s.slots) == 0 {
		ctx.Stop(ctx.Self())
		s.closed()
		s.closed = nil
	}
}

func (s *supervisor) busy() bool {
	for _, c := range s.sessions {
		if c.busy || len(c.calls) > 0 {
			return true
		}
	}
	return false
}

func (s *supervisor) drain(msg *mail.Drain) {
	s.draining, s.drained = true, msg.Done
	for _, c := range s.sessions {
		c.yielding = true
	}
	s.tellAll(&mail.Drain{})
}

// tellAll tells every session to leave. One that is between two actors has left.
func (s *supervisor) tellAll(message mail.Message) {
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		if c := s.sessions[id]; c.pid != nil {
			s.deps.Send(c.pid, message)
		} else {
			s.replace(c)
		}
	}
}
