// Package supervision holds the actor that is the parent of all sessions, and that decides what
// each of their failures means. It is part of the runtime's inside, and its API may change:
// hosts use package agentruntime.
package supervision

import (
	"cmp"
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// Props returns the props of the supervisor, which wakes sessions, judges their failures, and answers for those that die.
func Props(d *deps.Deps, session func(*deps.Deps, mail.Wake) *actor.Props) *actor.Props {
	return d.Props(func() actor.Actor {
		return &supervisor{deps: d, props: session, sessions: map[string]*child{}, byActor: map[string]*child{}, callers: map[string]mail.Caller{}}
	}, actor.WithSupervisor(reportCrash{d}))
}

type supervisor struct {
	deps  *deps.Deps
	ctx   actor.Context
	props func(*deps.Deps, mail.Wake) *actor.Props

	sessions map[string]*child
	byActor  map[string]*child
	// callers has what each session's next actor starts with, since that is never stored.
	callers map[string]mail.Caller

	// drain and close are set from the moment that they are asked for.
	drain *mail.Drain
	close *mail.Close
}

func (s *supervisor) Receive(ctx actor.Context) {
	s.ctx = ctx
	s.note(ctx.Message())
	switch msg := ctx.Message().(type) {
	case *mail.Call:
		s.call(msg)
	case *mail.Answer:
		s.answer(msg)
	case *mail.Failed:
		s.deps.Send(msg.From, Judge(msg.Cause, msg.Situation))

	case *mail.Woke:
		s.sessions[msg.Session].woke()
	case *mail.Activity:
		if c := s.sessions[msg.Session]; c.running() {
			c.busy = msg.Busy
		}
	case *mail.Leave:
		s.leave(s.sessions[msg.Session], msg.Final)
	case *mail.Broken:
		s.broke(s.sessions[msg.Session], msg.Cause, msg.Final)
	case *crashed:
		s.broke(s.byActor[msg.child.GetId()], msg.cause, false)
	case *actor.Terminated:
		s.terminated(s.byActor[msg.GetWho().GetId()])
	case *mail.AgentGone:
		if c := s.sessions[msg.Session]; c != nil && c.stage == agentEnding {
			s.vacate(c)
		}
	case *deps.Tick:
		if c, due := msg.Take().(*child); due {
			s.spawn(c)
		}

	case *mail.IsBusy:
		msg.Answer <- s.busy()
	case *mail.Drain, *mail.Close:
		s.tellAll(msg.(mail.Message))
	}
	s.reportEmpty()
}

// note keeps what must not be lost if handling the message panics.
func (s *supervisor) note(message any) {
	switch msg := message.(type) {
	case *mail.Remember:
		s.callers[msg.Session] = msg.Caller
	case *mail.Close:
		s.close = msg
	case *mail.Drain:
		s.drain = msg
		for _, c := range s.sessions {
			c.yielding = true
		}
	}
}

// Recover follows a panic. Any session may have been left half dealt with, so all are rebuilt
// from their logs, and their callers are told so.
func (s *supervisor) Recover(message any, cause *messages.Failure) {
	switch msg := message.(type) {
	case *mail.Call:
		if c := s.sessions[msg.Session]; c == nil || !slices.Contains(slices.Concat(c.calls, c.held), msg) {
			msg.Reply(nil, cause)
		}
	case *mail.IsBusy:
		msg.Answer <- true
	}
	for _, c := range s.children() {
		refuse(&c.held, cause)
		c.died(cause)
		c.unfinished = true
		if c.pid == nil {
			s.awaitAgent(c)
			continue
		}
		s.stop(c)
		// The panic may have swallowed this actor's Terminated. Watching a dead actor sends another,
		// but so does watching one that is still stopping its children.
		if swallowed, ok := message.(*actor.Terminated); ok && swallowed.GetWho().Equal(c.pid) {
			s.ctx.Watch(c.pid)
		}
	}
	s.reportEmpty()
}

func (s *supervisor) reportEmpty() {
	if len(s.sessions) > 0 {
		return
	}
	if s.drain != nil {
		s.drain.Done.Raise()
	}
	if s.close != nil {
		s.close.Done.Raise()
		s.ctx.Stop(s.ctx.Self())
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

// tellAll tells every session to leave. One that is between two actors has left.
func (s *supervisor) tellAll(message mail.Message) {
	for _, c := range s.children() {
		if c.pid != nil {
			s.deps.Send(c.pid, message)
		} else {
			s.goOn(c)
		}
	}
}

// children returns the sessions in a fixed order, so that a simulation can be replayed.
func (s *supervisor) children() []*child {
	return slices.SortedFunc(maps.Values(s.sessions), func(a, b *child) int { return cmp.Compare(a.id, b.id) })
}
