package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Two agents lack something that the others have.
const (
	blind    = "blind"    // It does not replay a session that it loads.
	nameless = "nameless" // It has no native ids.
)

var errGone = fault.New(fault.AgentExited, "the agent is gone")

// process is a running agent.
type process struct {
	sim    *simulation
	ledger *ledger
	agent  string
	host   driver.Host
	native *native
	// A stuck turn goes on once the faults have stopped.
	gone, inCall, stuck bool
	// engineless fails every prompt.
	engineless bool
	// parkedAt is where the log ended when a user was told that it would be parked.
	parkedAt uint64
}

func (m machine) Start(ctx context.Context, start deps.Start, host driver.Host) (driver.Conn, error) {
	s := m.sim
	p := &process{sim: s, ledger: s.ledger(start.Session.GetId()), agent: start.Agent, host: host}
	s.host.processes = append(slices.DeleteFunc(s.host.processes, func(p *process) bool { return p.gone }), p)
	s.checkProcesses(p)
	started := false
	defer func() { p.gone = p.gone || !started }()
	if err := p.call(ctx, "Start"); err != nil {
		return nil, err
	}
	if s.strikes(startFails) {
		return nil, errors.New("no such program")
	}
	started = true
	return p, nil
}

func (s *simulation) checkProcesses(started *process) {
	if live := len(s.host.processes); live > s.limits.Processes {
		s.violate("%d agents are live, and the cap is %d", live, s.limits.Processes)
	}
	if slices.ContainsFunc(s.host.processes, func(p *process) bool { return p != started && p.ledger == started.ledger }) {
		s.violate("%s has two agents at once", started.ledger.id)
	}
}

// call is the way of a call to the agent, and all that can go wrong there.
func (p *process) call(ctx context.Context, what string) error {
	s := p.sim
	defer p.enter(what)()
	s.yield()
	switch {
	case p.gone:
	case s.strikes(calleePanics):
		panic(injected)
	case s.strikes(agentDies):
		p.die()
	case s.strikes(agentHangs):
		s.await(func() bool { return p.gone || ctx.Err() != nil })
		return errors.Join(ctx.Err(), errGone)
	case s.strikes(agentErrs):
		return fault.New(pick(s, fault.AgentError, fault.AgentError, fault.AgentUnavailable, fault.LoginNeeded), "it will not")
	default:
		return nil
	}
	return errGone
}

func (p *process) enter(what string) (leave func()) {
	p.sim.trace(p.name(), "%s", what)
	if p.inCall && !p.gone {
		p.sim.violate("%s overlaps another call to %s", what, p.name())
	}
	p.inCall = true
	return func() { p.inCall = false }
}

func (p *process) name() string { return p.ledger.id + " agent " + p.agent }

// die leaves open which the runtime hears first: the exit, or the end of a call.
func (p *process) die() {
	p.gone = true
	p.sim.Go(func() { p.host.Exited(errGone) })
}

func (p *process) NewSession(ctx context.Context) (string, error) {
	if err := p.call(ctx, "NewSession"); err != nil {
		return "", err
	}
	s, l := p.sim, p.ledger
	earlier := l.natives[p.agent]
	if p.agent != nameless && len(earlier) > 0 && s.strikes(agentReusesID) {
		p.open(pick(s, earlier[max(0, len(earlier)-2):]...))
		return p.native.id, nil
	}
	fresh := &native{}
	if p.agent != nameless {
		fresh.id = fmt.Sprintf("%s-%s-%d", l.id, p.agent, len(earlier)+1)
	}
	l.natives[p.agent] = append(earlier, fresh)
	p.open(fresh)
	return fresh.id, nil
}

func (p *process) LoadSession(ctx context.Context, id string) (loaded driver.Loaded, _ error) {
	if err := p.call(ctx, "LoadSession "+id); err != nil {
		return loaded, err
	}
	s, natives := p.sim, p.ledger.natives[p.agent]
	at := slices.IndexFunc(natives, func(n *native) bool { return n.id == id })
	if at < 0 {
		s.violate("%s loads %q, which is another session's", p.name(), id)
		return loaded, errGone
	}
	n := natives[at]
	if err := p.loadTrouble(ctx, n); err != nil {
		return loaded, err
	}
	if n.lost = n.lost || s.strikes(agentForgets); n.lost {
		n.turns, n.firm = nil, 0
		if p.agent == blind || s.oneIn(2) {
			return loaded, fault.New(pick(s, fault.ResumeFailed, fault.ResumeFailed, fault.AgentError), "no such session")
		}
	}
	if p.agent != blind {
		if s.strikes(agentLosesTurn) {
			n.turns = n.turns[:max(n.firm, len(n.turns)-pick(s, 1, 1, 2))]
		}
		loaded.Replay = n.replay()
	}
	p.open(n)
	return loaded, nil
}

// open puts a native session at the defaults, as real agents do.
func (p *process) open(n *native) {
	// A blind agent that served a lost session again would be past any check.
	p.native, n.lost, n.settings = n, n.lost && p.agent == blind, defaults()
	p.sim.trace(p.name(), "has %q open", n.id)
	announce := func() {
		if !p.gone && p.native == n {
			p.reportCatalog()
			p.report(&messages.Event{Payload: &messages.Event_AgentCommands{AgentCommands: &messages.AgentCommands{Names: []string{"compact"}}}})
		}
	}
	if p.sim.strikes(catalogIsLate) {
		p.sim.Go(announce)
	} else {
		announce()
	}
	p.sim.yield()
}

func (p *process) Set(ctx context.Context, id string, setting driver.Setting) error {
	if err := p.call(ctx, "Set "+setting.Field+"="+setting.Value); err != nil {
		return err
	}
	switch s := p.sim; {
	case id != p.native.id:
		s.violate("%s got a setting for %q, which is not open", p.name(), id)
	case s.strikes(agentRefuses):
		return errors.New("not that one")
	case !s.strikes(agentPretends) && !p.native.set(setting.Field, setting.Value):
		return errors.New("no such value")
	}
	p.reportCatalog()
	p.sim.yield()
	return nil
}

// change is the agent changing a setting by itself.
func (p *process) change() {
	n, field := p.native, pick(p.sim, fields...)
	before := n.settings
	if value := pick(p.sim, values[field]...); n.set(field, value) {
		p.sim.trace(p.name(), "changes %s to %s", field, value)
		p.ledger.agentChanged(before, n.settings)
		p.reportCatalog()
	}
}

func (p *process) CloseSession(context.Context, string) error { return nil }

func (p *process) Close(ctx context.Context) error {
	p.sim.trace(p.name(), "Close")
	if !p.gone && p.sim.strikes(agentLingers) {
		p.sim.await(func() bool { return ctx.Err() != nil })
	}
	p.gone = true
	return nil
}

func (p *process) reportCatalog() {
	p.host.Report(p.native.id, driver.Update{Catalog: p.native.catalog()})
}

func (p *process) report(e *messages.Event) { p.host.Report(p.native.id, driver.Update{Event: e}) }
