package sim

import (
	"path"
	"reflect"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
)

// compareEvery is how many commits of a session lie between two comparisons of its state.
const compareEvery = 8

// probe sits in one actor's mailbox. It lets others run between two messages and before
// each send, injects panics, and watches what the actor does.
type probe struct {
	sim *simulation
	pid *actor.PID
	// kind is the actor's package: session, run, provider, workspace, supervision, admission or writer.
	kind   string
	parent *probe
	posted int
	// fragile says that the actor is in a handler in which a panic may be injected.
	fragile bool

	// A session has its id, its own field for its state, and the value of that when it was last checked.
	id      string
	live    **state.State
	checked *state.State
	commits int
	// stopped says that a run has heard a stop.
	stopped bool
}

// instrument is spawn middleware that hands itself down, so the actors need no hook for it.
func (s *simulation) instrument(next actor.SpawnFunc) actor.SpawnFunc {
	return func(system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
		p := &probe{sim: s}
		if s.running != nil {
			p.parent = s.running.actor
		}
		s.host.probes = append(s.host.probes, p)
		return next(system, id, props.Configure(
			actor.WithSpawnMiddleware(s.instrument), actor.WithMailbox(actor.Unbounded(p)),
			actor.WithReceiverMiddleware(p.receive), actor.WithOnInit(p.identify),
		), parent)
	}
}

// identify looks inside the actor, since asking for its state would be a message and change what happens.
func (p *probe) identify(ctx actor.Context) {
	inner := reflect.ValueOf(ctx.Actor()).Elem().FieldByName("actor").Elem().Elem()
	p.pid, p.kind = ctx.Self(), path.Base(inner.Type().PkgPath())
	if p.kind == "session" {
		p.id, p.live = inner.FieldByName("id").String(), (**state.State)(inner.FieldByName("log").FieldByName("state").Addr().UnsafePointer())
	} else if p.parent != nil {
		p.id = p.parent.id
	}
}

func (p *probe) receive(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		s := p.sim
		if s.host.dead {
			return
		}
		s.traceMessage(p, envelope.Message)
		_, ordinary := envelope.Message.(mail.Message)
		p.fragile = ordinary
		defer func() { p.fragile = false }()
		if p.id != "" {
			// The other actors recover in their own Receive, so only a panic inside it is like a real one.
			p.mayPanic()
		}
		switch envelope.Message.(type) {
		case *mail.Stop:
			p.stopped = true
		case *actor.Stopped:
			p.checked = nil
			s.host.stopped++
		}
		next(ctx, envelope)
	}
}

func (p *probe) mayPanic() {
	if p.fragile && p.sim.strikes(actorPanics) {
		p.sim.count("panic in", p.kind)
		p.fragile = false
		panic(injected)
	}
}

// MessagePosted runs in the sender, before the message is in the mailbox.
func (p *probe) MessagePosted(message any) {
	s := p.sim
	if s.running != nil && s.running.actor != nil && !s.host.dead {
		sender := s.running.actor
		if s.oneIn(4) {
			s.yield()
		}
		if _, ordinary := message.(mail.Message); ordinary {
			sender.mayPanic()
		}
		sender.sends(message)
	}
	p.posted++
	s.addressee = p
}

func (p *probe) sends(message any) {
	switch message.(type) {
	case *mail.Deliver:
		if p.stopped {
			p.sim.violate("a run of %s wrote for an attempt that was stopped", p.id)
		}
	case *mail.Stop:
		if r := p.sim.ledger(p.id).current; r != nil {
			r.stopped = true
		}
	case *mail.Prompt:
		p.sim.ledger(p.id).prompting()
	}
}

func (p *probe) MessageReceived(any) {
	if p.posted--; p.posted > 0 {
		p.sim.yield()
	}
}

func (*probe) MailboxStarted() {}
func (*probe) MailboxEmpty()   {}

// check compares a session's live state, and what it has published, with the log.
func (p *probe) check() {
	if p.live == nil || *p.live == p.checked {
		return
	}
	woke := p.checked.GetSeq() == 0
	p.checked = *p.live
	l := p.sim.ledger(p.id)
	l.checkPublished()
	// Comparing is slow, and a state that has gone wrong stays so.
	if p.commits++; woke || p.commits%compareEvery == 0 {
		l.checkLive(p.checked)
	}
}
