package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// openRequests is how many permission requests one agent may have unanswered.
const openRequests = 256

type turn struct {
	run       *actor.PID
	attempt   uint32
	cancel    context.CancelFunc
	cancelled bool
}

type prompted struct {
	mail.Private
	turn driver.Turn
	err  error
}

type asked struct {
	mail.Private
	nativeID string
	request  driver.PermissionRequest
}

func (p *provider) prompt(msg *mail.Prompt) {
	// Only this mailbox has the agent's reports and the prompt in their true order.
	if !msg.Settings.InForce(p.native.catalog) {
		drifted := fault.New(fault.SettingRefused, "%s keeps changing its settings between turns, so the prompt was not sent", p.start.Agent)
		p.deps.Send(msg.Run, &mail.TurnEnded{Attempt: msg.Attempt, Failure: drifted, Unsent: true})
		return
	}
	// The turn's context is its own: an agent that dies was not asked to stop.
	ctx, cancel := context.WithCancel(context.WithoutCancel(p.life.ctx))
	p.turn = &turn{run: msg.Run, attempt: msg.Attempt, cancel: cancel}
	d, conn, id := p.deps, p.conn, p.native.id
	d.Go(p.self, func() mail.Message {
		result := &prompted{}
		result.err = d.Try(func() (err error) {
			result.turn, err = conn.Prompt(ctx, id, msg.Content)
			return err
		})
		return result
	})
}

func (p *provider) cancel() {
	if p.turn != nil {
		p.turn.cancelled = true
		p.turn.cancel()
	}
}

func (p *provider) endTurn(result *prompted) {
	t := p.turn
	if t == nil {
		return
	}
	t.cancel()
	p.turn, p.holding = nil, true
	ended := &mail.TurnEnded{Attempt: t.attempt, Turn: result.turn, Unsent: errors.Is(result.err, driver.ErrNotSent)}
	ended.Turn.StopReason = strings.ToValidUTF8(ended.Turn.StopReason, "\uFFFD")
	switch {
	case result.err != nil && p.ending != nil:
		ended.Failure = p.ending.cause
	case t.cancelled && errors.Is(result.err, context.Canceled):
		ended.Turn.StopReason = "cancelled"
	default:
		ended.Failure = fault.From(result.err, fault.AgentError)
	}
	p.deps.Send(t.run, ended)
}

// route sends what happens in a turn to its run, and anything else to the session.
func (p *provider) route(build func(attempt uint32) mail.Message) {
	if p.turn != nil && !p.holding {
		p.deps.Send(p.turn.run, build(p.turn.attempt))
	} else {
		p.tell(build(0))
	}
}

func (p *provider) ask(msg *asked) {
	if len(p.answers) >= openRequests {
		p.lose(fault.New(fault.Limit, "%s has more than %d permission requests open, and was ended", p.start.Agent, openRequests))
		return
	}
	if p.answers == nil {
		p.answers = map[uint64]func(string){}
	}
	p.asked++
	p.answers[p.asked] = msg.request.Answer
	if p.native == nil || p.native.id != msg.nativeID {
		p.permit(&mail.Permit{Token: p.asked})
		return
	}
	request := &messages.PermissionRequested{ToolCall: msg.request.ToolCall, Options: msg.request.Options}
	p.route(func(attempt uint32) mail.Message {
		return &mail.Ask{FromAgent: p.tag(), Attempt: attempt, Token: p.asked, Request: request, Trusted: msg.request.Trusted}
	})
}

func (p *provider) permit(msg *mail.Permit) {
	answer := p.answers[msg.Token]
	delete(p.answers, msg.Token)
	if answer == nil {
		return
	}
	d, self := p.deps, p.self
	d.Executor.Go(func() {
		if err := d.Try(func() error { answer(msg.OptionID); return nil }); err != nil {
			d.Send(self, &died{cause: fault.From(err, fault.Internal)})
		}
	})
}
