package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Most faults strike once. These stay: with a native session or a process for good, and with the service for a while.

var (
	wedges = []hazard{loadHangs, lockIsStale, loadKills, historyIsRejected}

	// unnamedOutage is one that no driver can tell from a fault of the native session.
	unnamedOutage = fault.New(fault.AgentError, "no route to the model")
	namedOutages  = []*messages.Failure{
		{Code: fault.LoginNeeded, Message: "log in"}, {Code: fault.UsageLimit, Message: "out of quota"},
		{Code: fault.AgentError, Message: "500", ServiceFault: true}, {Code: fault.AgentUnavailable, Message: "overloaded", ServiceFault: true},
	}
)

type outage struct {
	failure *messages.Failure
	until   time.Time
}

// serviceError returns what the service answers everyone with just now, or nil if it is well.
func (s *simulation) serviceError() *messages.Failure {
	switch {
	case s.calmed:
		return nil
	case s.now.Before(s.outage.until):
	case s.strikes(serviceIsDown):
		s.outage = outage{pick(s, namedOutages...), s.now.Add(pick(s, time.Second, time.Hour, forever))}
	case s.strikes(serviceFailsOddly):
		s.outage, s.oddOutage = outage{unnamedOutage, s.now.Add(pick(s, time.Second, time.Hour, forever))}, true
	default:
		return nil
	}
	return s.outage.failure
}

// mayWedge spares a stand-in: if it failed as its original did, no runtime could tell that from an outage.
func (p *process) mayWedge(n *native) {
	for _, h := range wedges {
		if n.wedge == "" && len(n.turns) > 0 && p.ledger.state.GetAgents()[p.agent].GetOriginal() == nil && p.sim.strikes(h) {
			n.wedge = h
		}
	}
}

// wedgeNow begins a trouble when the other faults are over, so that the prompts are counted from its start.
func (l *ledger) wedgeNow() {
	s, now := l.sim, l.state.Current()
	for _, n := range l.natives[l.state.GetAgent()] {
		if n.id != "" && n.id == now.GetNative().GetId() && n.wedge == "" && now.GetOriginal() == nil {
			n.wedge, s.blamed = pick(s, wedges...), true
			s.trace("FAULT", "%s: %v", n.wedge, n)
		}
	}
}

// loadTrouble returns the lasting error of a load, or nil.
func (p *process) loadTrouble(ctx context.Context, n *native) (err error) {
	if down := p.sim.serviceError(); down != nil && down != unnamedOutage {
		return down
	}
	switch p.mayWedge(n); n.wedge {
	case loadHangs:
		p.sim.await(func() bool { return p.gone || ctx.Err() != nil })
		err = errors.Join(ctx.Err(), errGone)
	case lockIsStale:
		err = fault.New(fault.AgentUnavailable, "it is locked")
	case loadKills:
		p.die()
		err = errGone
	default:
		return nil
	}
	p.ledger.met[n] = true
	return err
}

// promptTrouble returns the lasting error of a prompt, or nil.
func (x *exchange) promptTrouble() error {
	x.mayWedge(x.native)
	x.engineless = x.engineless || x.sim.strikes(engineDies)
	switch down := x.sim.serviceError(); {
	case x.engineless:
		x.ledger.met[x.process] = true
		return fault.New(fault.AgentError, "the engine is gone")
	case down.GetCode() == fault.UsageLimit:
		return x.refuse(fault.UsageLimit)
	case down != nil:
		return down
	case x.native.wedge == historyIsRejected:
		x.ledger.met[x.native] = true
		return fault.New(fault.AgentError, "the history is invalid")
	}
	return nil
}

// checkLoss holds a transfer to the promise that a fault of the service costs no native session.
// One that is not named may lead to a stand-in, but only once.
func (l *ledger) checkLoss(moved *messages.TransferRecorded) {
	s, lost := l.sim, moved.GetFromNativeId()
	if s.blamed || lost == "" || l.state.Current().GetNative().GetForeign() || moved.GetReason() != messages.TransferReason_TRANSFER_REASON_RESUME_FAILED {
		return
	}
	if !s.oddOutage || slices.Contains(l.replaced, lost) {
		s.violate("%s lost %q, and only the service was at fault", l.id, lost)
	}
	l.replaced = append(l.replaced, lost)
}

// checkKept runs after each commit. A run that an outage has failed must leave the session on a native session that it will keep.
func (l *ledger) checkKept(before *state.State, batch []*messages.Event) {
	ended := batch[len(batch)-1]
	cause, was, now := ended.GetRunEnded().GetCause(), before.Current(), l.state.Current()
	switch {
	case l.sim.blamed || cause == nil || l.run(ended.GetRun()).stopped || before.GetRun().GetDelivery() == nil:
	case fault.OfService(cause) && was.GetNative().GetAccepted() && (now.GetNative().GetUncertain() || now.GetNative().Stuck()):
		l.sim.violate("%s gives up its native session for: %v", l.id, cause)
	case fault.Gist(cause) == fault.Gist(unnamedOutage) && now.GetOriginal() != nil:
		l.sim.violate("%s stays on a stand-in that failed as its original did", l.id)
	}
}
