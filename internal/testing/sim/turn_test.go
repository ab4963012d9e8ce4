package sim

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// ballast makes a checkpoint due.
var ballast = strings.Repeat("hm", 33_000)

// exchange is a turn in progress.
type exchange struct {
	*process
	ctx  context.Context
	run  *run
	turn *turn
	own  []tag
	// worked says that the agent has made a tool call.
	worked bool
}

func (p *process) Prompt(ctx context.Context, id string, content []*messages.Content) (driver.Turn, error) {
	s, n := p.sim, p.native
	defer p.enter("Prompt")()
	defer func() { p.ledger.inTurn = false }()
	switch s.yield(); {
	case p.gone:
		return driver.Turn{}, errors.Join(errGone, driver.ErrNotSent)
	case ctx.Err() != nil && s.oneIn(2):
		return driver.Turn{}, errors.Join(ctx.Err(), driver.ErrNotSent)
	}
	var texts []string
	for _, block := range content {
		texts = append(texts, block.GetText())
	}
	x := &exchange{process: p, ctx: ctx, run: p.ledger.current, turn: &turn{text: strings.Join(texts, "\n")}}
	x.turn.tags = tagsIn(x.turn.text)
	s.trace(p.name(), "is sent %v on %v", x.turn.tags, n)
	x.own = p.ledger.checkPrompt(p, id, texts, x.turn)
	repeated := slices.ContainsFunc(p.ledger.spoken(x.own), n.knows) || x.endsAlike()
	n.turns, n.shown = append(n.turns, x.turn), append(n.shown, x.turn.tags...)
	if repeated || strings.HasPrefix(texts[0], "/compact") {
		n.firm = len(n.turns)
	}

	err := x.promptTrouble()
	empty := err == nil && conversational(texts[0]) && s.strikes(turnIsEmpty)
	if err == nil && !empty {
		err = x.work()
	}
	if n.firm < len(n.turns) && (empty || err != nil && !x.worked && s.oneIn(2)) {
		// Some agents keep a prompt that they did not accept, and some do not.
		n.turns = n.turns[:len(n.turns)-1]
	}
	s.trace(p.name(), "ends the turn: %v", err)
	if !p.gone && s.oneIn(3) {
		p.host.Report(id, driver.Update{TurnOver: true})
		p.ledger.inTurn = false
		s.yield()
	}
	tokens := x.bill()
	switch {
	case errors.Is(err, context.Canceled):
		return driver.Turn{StopReason: "cancelled", Tokens: tokens}, nil
	case err != nil:
		return driver.Turn{Tokens: tokens}, err
	}
	return driver.Turn{StopReason: "end_turn", Tokens: tokens}, nil
}

func (x *exchange) work() error {
	s := x.sim
	acts := s.rand.IntN(3)
	if s.delegating && !s.calmed {
		acts++
	}
	for range acts {
		if err := x.pause(); err != nil {
			return err
		}
		if len(x.ledger.state.GetCreated().GetDelegates()) > 0 && s.oneIn(2) {
			pick(s, x.delegate, x.delegate, x.delegate, x.cancelChild, x.ask)()
		} else {
			pick(s, x.say, x.callTool, x.callTool, x.ask, x.reportUsage, x.think)()
		}
	}
	if err := x.pause(); err != nil {
		return err
	}
	x.say()
	x.accept()
	return nil
}

// pause is a moment in a turn at which anything can go wrong.
func (x *exchange) pause() error {
	s := x.sim
	switch s.yield(); {
	case x.gone:
	case s.strikes(agentDies):
		x.die()
	case s.strikes(calleePanics):
		panic(injected)
	case s.strikes(agentHangs):
		x.stuck = true
		s.await(func() bool { return x.gone || !x.stuck || x.ctx.Err() != nil })
		x.stuck = false
	case s.strikes(usageLimit):
		return x.refuse(fault.UsageLimit)
	case s.strikes(windowFull):
		return x.refuse(fault.ContextExhausted)
	case s.strikes(agentErrs):
		return fault.New(pick(s, fault.AgentError, fault.LoginNeeded, fault.Protocol), "it went wrong")
	case s.strikes(agentChanges):
		x.change()
	}
	if !x.gone && x.ctx.Err() != nil && s.strikes(agentIsDeaf) {
		s.await(func() bool { return x.gone })
	}
	switch {
	case x.gone:
		return errGone
	case s.oneIn(4):
		// The cancel is still on its way.
		return nil
	}
	return x.ctx.Err()
}

// refuse is the only end of a turn after which its messages may be sent again.
func (x *exchange) refuse(code messages.FailureCode) error {
	if !x.worked {
		x.ledger.spent = slices.DeleteFunc(x.ledger.spent, func(t tag) bool { return slices.Contains(x.own, t) })
	}
	failure := fault.New(code, "no more")
	if s := x.sim; code == fault.UsageLimit && s.unattended && s.oneIn(2) {
		failure.RetryTime = timestamppb.New(s.now.Add(pick(s, -time.Second, time.Second, time.Minute, 5*time.Hour)))
	}
	return failure
}

func (x *exchange) accept() { x.ledger.taken = append(x.ledger.taken, x.own...) }

func (x *exchange) say() {
	reply := x.sim.newTag()
	x.turn.tags = append(x.turn.tags, reply)
	text := "reply " + reply.String()
	if x.run != nil && x.run.options.GetSchema() != "" && !x.sim.oneIn(3) {
		text = `"` + text + `"`
	}
	x.report(&messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text}}})
}

func (x *exchange) think() {
	thought := &messages.AgentMessage{Text: pick(x.sim, "hm", "hm", "hm", ballast)}
	x.report(&messages.Event{Payload: &messages.Event_AgentThought{AgentThought: thought}})
}

func (x *exchange) reportUsage() {
	usage := &messages.Usage{Used: pick[uint64](x.sim, 1000, 99_000), Window: 100_000, Cost: x.charge(), Currency: "USD"}
	x.report(&messages.Event{Payload: &messages.Event_Usage{Usage: usage}})
}

func (x *exchange) callTool() {
	x.worked = true
	x.accept()
	j := x.startJob()
	x.write()
	if x.sim.yield(); !x.sim.strikes(callStaysOpen) {
		j.end()
	}
}

func (x *exchange) ask() {
	x.worked = true
	x.accept()
	pick(x.sim, x.askPermission, x.askPermission, x.askQuestion)().wait()
}
