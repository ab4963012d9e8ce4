package state

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// mostTokens and mostCost are where a sum stops, so that no report can make it wrap or turn infinite.
	mostTokens = 1 << 60
	mostCost   = 1e15
	// rounding is what a sum of differences may lack of the count that they were taken from.
	rounding = 1e-9
)

// noteSpend must see an event before the rest of the fold does, while its attempt and its run are still open.
func (s *State) noteSpend(event *messages.Event) {
	switch p := event.GetPayload().(type) {
	case *messages.Event_Usage:
		s.spendCost(p.Usage.GetCost(), strings.ToUpper(strings.TrimSpace(p.Usage.GetCurrency())))
	case *messages.Event_AttemptEnded:
		s.spendTurn(p.AttemptEnded)
	case *messages.Event_RunEnded:
		// Older logs have tokens only here.
		if tokens := p.RunEnded.GetTokens(); tokens != nil && event.GetRun() == s.Run.GetId() && s.Run.GetSpend().GetTokens() == nil {
			s.addSpend(&messages.Spend{Tokens: tokens})
		}
	case *messages.Event_ExecutionStarted:
		s.suspectMeter()
	case *messages.Event_SessionForked, *messages.Event_SessionImported:
		s.Spend, s.Meter = nil, nil
	}
}

// spendCost takes a reading of the agent's running count.
func (s *State) spendCost(count float64, currency string) {
	if count == 0 {
		// That is a report with no cost, or of a model whose price the agent does not know.
		return
	}
	if !(count > 0 && count < mostCost) {
		s.addSpend(&messages.Spend{Incomplete: true})
		return
	}
	agent, turn := s.Current(), s.Run.GetDelivery()
	agent.GaveCost, agent.Currency = true, currency
	s.Meter = cmp.Or(s.Meter, &Meter{})
	gain := s.Meter.read(count, currency)
	if turn != nil {
		turn.Costed = true
	} else {
		// With no prompt to pay for, a count that has not fallen has gone on.
		s.settleMeter(false)
	}
	s.keepMeter()
	// No agent gives the tokens of its work between turns.
	s.addSpend(&messages.Spend{Cost: gain, Currency: currency, Incomplete: turn == nil && gain > 0})
}

func (s *State) spendTurn(ended *messages.AttemptEnded) {
	turn := s.Run.GetDelivery()
	if turn == nil || ended.GetUnsent() || turn.GetPrompt().GetAdopted() {
		return
	}
	agent, tokens := s.Current(), counted(ended.GetTokens())
	gain := &messages.Spend{Tokens: ended.GetTokens()}
	if turn.GetCosted() && s.Meter != nil {
		gain.Cost, gain.Currency = s.settleMeter(s.startedAgain(tokens)), s.Meter.GetCurrency()
		s.Meter.Tokens = min(s.Meter.GetTokens()+tokens, mostTokens)
		s.keepMeter()
	}
	command := turn.GetPrompt().GetCommand()
	// A prompt that was turned down costs nothing, and a command may not reach the model.
	if free := tokens == 0 && (ended.GetRefused() || command && ended.GetTokens() != nil); !free {
		gain.Incomplete = tokens == 0 || !turn.GetCosted() || agent.countsLastRequest()
	}
	agent.GaveTokens = agent.GaveTokens || tokens > 0
	agent.FinishedTurn = agent.FinishedTurn || ended.GetCause() == nil && !command
	s.addSpend(gain)
}

func (a *Agent) countsLastRequest() bool {
	return a.GetReporting().GetTokens() == messages.TokenReports_TOKEN_REPORTS_LAST_REQUEST
}

// addSpend adds to the session's spend, and to that of the run in progress.
func (s *State) addSpend(gain *messages.Spend) {
	if proto.Size(gain) == 0 {
		return
	}
	// The session keeps its first currency, and so do its runs. No rate of exchange is known.
	if own := s.Spend.GetCurrency(); own != "" && gain.GetCurrency() != "" && gain.GetCurrency() != own {
		gain = &messages.Spend{Tokens: gain.GetTokens(), Incomplete: gain.GetIncomplete() || gain.GetCost() > 0}
	}
	s.Spend = plus(s.Spend, gain)
	if s.Run != nil {
		s.Run.Spend = plus(s.Run.Spend, gain)
	}
}

func plus(spend, gain *messages.Spend) *messages.Spend {
	sum := &messages.Spend{
		Tokens: spend.GetTokens(), Cost: spend.GetCost(), Currency: cmp.Or(spend.GetCurrency(), gain.GetCurrency()),
		Incomplete: spend.GetIncomplete() || gain.GetIncomplete(),
	}
	if gain.GetCost() > 0 {
		sum.Cost = min(sum.Cost+gain.GetCost(), mostCost)
	}
	if more := gain.GetTokens(); more != nil {
		add := func(of func(*messages.TokenCounts) uint64) uint64 {
			return min(of(spend.GetTokens())+min(of(more), mostTokens), mostTokens)
		}
		sum.Tokens = &messages.TokenCounts{
			Input:      add((*messages.TokenCounts).GetInput),
			Output:     add((*messages.TokenCounts).GetOutput),
			CacheRead:  add((*messages.TokenCounts).GetCacheRead),
			CacheWrite: add((*messages.TokenCounts).GetCacheWrite),
			Reasoning:  add((*messages.TokenCounts).GetReasoning),
		}
	}
	return sum
}

// counted is what a budget counts: all that the model read, from its cache or not, and all that it wrote.
// Reasoning is part of the output.
func counted(tokens *messages.TokenCounts) (sum uint64) {
	for _, part := range []uint64{tokens.GetInput(), tokens.GetOutput(), tokens.GetCacheRead(), tokens.GetCacheWrite()} {
		sum += min(part, mostTokens)
	}
	return sum
}

// OverBudget returns the failure of a run in a session whose budget is spent, or nil.
func (s *State) OverBudget() *messages.Failure {
	budget, spend, name := s.GetCreated().GetBudget(), s.GetSpend(), s.GetCreated().GetName()
	if used, most := counted(spend.GetTokens()), budget.GetTokens(); most > 0 && used >= most {
		return fault.New(fault.Budget, "session %q has spent its budget: %d of %d tokens; raise it with: runtime set %s --budget-tokens N", name, used, most, name)
	}
	if used, most := spend.GetCost(), budget.GetCost(); most > 0 && used >= most*(1-rounding) {
		amount := strings.TrimSpace(fmt.Sprintf("%g of %g %s", math.Round(used*1e6)/1e6, most, spend.GetCurrency()))
		return fault.New(fault.Budget, "session %q has spent its budget: %s; raise it with: runtime set %s --budget-cost N", name, amount, name)
	}
	return nil
}

// Unenforceable says why the budget cannot be held to by what the session's agent reports, or returns "".
// Of an agent that is not in the table, that shows only once it has finished a turn.
func (s *State) Unenforceable() string {
	budget, agent := s.GetCreated().GetBudget(), s.Current()
	var reasons []string
	because := func(what, does string) {
		reasons = append(reasons, fmt.Sprintf("the %s budget cannot be enforced, as %s %s", what, s.GetAgent(), does))
	}
	switch {
	case budget.GetTokens() == 0:
	case agent.countsLastRequest():
		because("token", "counts only the last request of each turn")
	case agent.GetGaveTokens():
	case agent.GetFinishedTurn() || agent.GetReporting().GetTokens() == messages.TokenReports_TOKEN_REPORTS_NONE:
		because("token", "reports no tokens")
	}
	switch own := s.GetSpend().GetCurrency(); {
	case budget.GetCost() == 0:
	case agent.GetCurrency() != "" && own != "" && agent.GetCurrency() != own:
		because("cost", "counts in "+agent.GetCurrency()+", and the session in "+own)
	case agent.GetGaveCost():
	case agent.GetFinishedTurn() || agent.GetReporting().GetCost() == messages.CostReports_COST_REPORTS_NONE:
		because("cost", "reports no cost")
	}
	return strings.Join(reasons, "; ")
}
