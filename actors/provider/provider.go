// Package provider is the actor that talks to one agent. It turns messages into
// calls and the agent's reports into messages, and decides nothing. It is part
// of the runtime's inside, and its API may change: hosts use package agentruntime.
package provider

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// Props returns the props of a provider that starts an agent for its parent session.
func Props(d *deps.Deps, start deps.Start) *actor.Props {
	// A provider is never restarted, and its props outlive its start, so they must not hold a copy of that.
	p := &provider{deps: d, start: start, credit: d.Budget.NewLine()}
	return d.Props(func() actor.Actor { return p })
}

type provider struct {
	deps          *deps.Deps
	self, session *actor.PID
	start         deps.Start

	life   *lifetime
	conn   driver.Conn
	credit *credit.Line
	// ending is set once the agent is of no more use.
	ending *ending

	// native is the open native session. It is nil while one is being opened, and
	// early then holds what the agent says of sessions whose ids are not yet known.
	native     *native
	early      map[string]*native
	superseded []string

	turn *turn
	// holding is true from the end of a turn until the session has stored that end.
	holding bool
	held    []mail.Message

	// unanswered has the open requests, by their tokens.
	unanswered map[uint64]*asked
	lastToken  uint64
}

func (p *provider) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		p.self, p.session = ctx.Self(), ctx.Parent()
		p.applyForRoom()
	case *mail.End:
		p.end(msg.Kill)
	case *actor.Stopping:
		p.abandon()
	case *died:
		p.lose(msg.cause)
	case *gone:
		p.ending.gone = true
	case *mail.Refused:
		p.lose(msg.Cause)
	case *deps.Tick:
		if result, due := msg.Take().(*prompted); due {
			p.endTurn(result)
		}

	case *reported:
		p.report(msg)
	case *mail.TurnRecorded:
		p.flush()
	case *prompted:
		p.endTurn(msg)
	case *mail.Cancel:
		p.cancel()

	default:
		if p.ending == nil {
			p.serve(msg)
		}
	}
	p.announceExit()
}

// serve handles what needs a live agent. Whoever asks too late is answered by Exited.
func (p *provider) serve(message any) {
	switch msg := message.(type) {
	case *mail.Waiting:
		p.tell(&mail.Launching{FromAgent: p.tag(), Waiting: true})
	case *mail.Admitted:
		p.launch()
	case *launched:
		p.conn = msg.conn
		p.tell(&mail.Launched{FromAgent: p.tag()})

	case *mail.Open:
		p.open(msg.NativeID, msg.Instructions)
	case *opened:
		p.opened(msg)
	case *mail.Apply:
		p.apply(msg.Setting)
	case *applied:
		p.tell(&mail.Applied{FromAgent: p.tag(), Catalog: p.native.catalog, Failure: msg.failure})
	case *mail.Retire:
		p.retire()

	case *mail.Prompt:
		p.prompt(msg)
	case *asked:
		p.ask(msg)
	case *withdrawn:
		p.withdraw(msg.id)
	case *mail.Permit:
		p.permit(msg)
	}
}

func (p *provider) tag() mail.FromAgent { return mail.FromAgent{Provider: p.self} }

// tell sends the session a message, in order with those that are held back.
func (p *provider) tell(message mail.Message) {
	if p.holding {
		p.held = append(p.held, message)
		return
	}
	p.deps.Send(p.session, message)
}

func (p *provider) flush() {
	held := p.held
	p.holding, p.held = false, nil
	for _, message := range held {
		p.tell(message)
	}
}
