package sim

import (
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// account is the truth about what a session has spent.
type account struct {
	// used are the tokens that its own agents have reported, and logged those that its log has.
	used, logged uint64
	// ofChildren has the most that the log says of each child.
	ofChildren map[string]uint64
	// overdrawn says that the open attempt began with the budget spent, which nobody has changed since.
	overdrawn bool
}

func tokensOf(spend *messages.Spend) uint64 { return spend.GetTokens().GetInput() }

// bill returns the tokens of a turn.
func (x *exchange) bill() *messages.TokenCounts {
	if !x.sim.unattended || x.gone || x.agent == nameless {
		return nil
	}
	tokens := pick[uint64](x.sim, 10, 100)
	x.ledger.used += tokens
	return &messages.TokenCounts{Input: tokens}
}

// charge returns the agent's running count of its cost. The blind agent loses count now and then.
func (x *exchange) charge() float64 {
	if !x.sim.unattended {
		return 0
	}
	if x.agent == blind && x.sim.oneIn(3) {
		x.native.cost = 0
	}
	x.native.cost += pick(x.sim, 0.25, 1)
	return x.native.cost
}

func (s *simulation) someBudget() *messages.Budget {
	return &messages.Budget{Tokens: new(pick[uint64](s, 0, 100, 300)), Cost: new(pick[float64](s, 0, 0, 1))}
}

func (s *simulation) setBudget(l *ledger) *call {
	return s.call(l, &messages.SetRequest{Budget: s.someBudget()})
}

func (l *ledger) tokens() uint64 {
	sum := l.logged
	for _, tokens := range l.ofChildren {
		sum += tokens
	}
	return sum
}

// checkSpend runs after each commit.
func (l *ledger) checkSpend(before *state.State, batch []*messages.Event) {
	s, was, is := l.sim, before.GetSpend(), l.state.GetSpend()
	if !before.GetEstablished() {
		if tokensOf(is) > 0 && l.state.GetEstablished() {
			s.violate("%s begins with a spend of %v", l.id, is)
		}
		return
	}
	hear := func(child string, spend *messages.Spend) {
		l.ofChildren[child] = max(l.ofChildren[child], tokensOf(spend))
	}
	for _, e := range batch {
		switch p := e.GetPayload().(type) {
		case *messages.Event_AttemptEnded:
			l.logged += p.AttemptEnded.GetTokens().GetInput()
		case *messages.Event_ChildProgressed:
			hear(p.ChildProgressed.GetId(), p.ChildProgressed.GetSpend())
		case *messages.Event_ChildEnded:
			hear(p.ChildEnded.GetId(), p.ChildEnded.GetSpend())
		case *messages.Event_AttemptStarted:
			most := l.state.GetCreated().GetBudget().GetTokens()
			l.overdrawn = most > 0 && l.tokens() >= most
		case *messages.Event_BudgetChanged:
			l.overdrawn = false
		case *messages.Event_RunEnded:
			if cause := p.RunEnded.GetCause(); cause != nil {
				s.count("failure", cause.GetCode().String())
			}
		}
	}
	switch {
	case tokensOf(is) < tokensOf(was) || is.GetCost() < was.GetCost() || was.GetIncomplete() && !is.GetIncomplete():
		s.violate("the spend of %s fell from {%v} to {%v}", l.id, was, is)
	case tokensOf(is) != l.tokens() || l.logged > l.used:
		s.violate("%s has spent %d tokens, its attempts and children %d, and its own agents %d", l.id, tokensOf(is), l.tokens(), l.used)
	}
}
