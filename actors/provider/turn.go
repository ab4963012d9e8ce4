package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

type turn struct {
	run       *actor.PID
	attempt   uint32
	cancel    context.CancelFunc
	cancelled bool
	// late counts the bytes that were reported after its end, while its Prompt had yet to return.
	late int
}

// lateBytes is how much of that needs no credit.
const lateBytes = 1 << 20

type prompted struct {
	mail.Private
	turn driver.Turn
	err  error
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

// attempt returns the number of the attempt whose turn it is, or zero between turns.
func (p *provider) attempt() uint32 {
	if p.turn == nil || p.holding {
		return 0
	}
	return p.turn.attempt
}

// excuse repays at once a loan that would be out until Prompt returns, and returns what is still owed.
// While credit is short one loan holds up the next report, which Prompt itself may be making.
func (p *provider) excuse(loan credit.Loan) credit.Loan {
	if p.turn == nil || !p.holding || p.turn.late >= lateBytes {
		return loan
	}
	p.turn.late += loan.Size()
	loan.Repay()
	return credit.Loan{}
}

// route sends what happens in a turn to its run, and anything else to the session.
func (p *provider) route(message mail.Message) {
	if p.attempt() != 0 {
		p.deps.Send(p.turn.run, message)
	} else {
		p.tell(message)
	}
}
