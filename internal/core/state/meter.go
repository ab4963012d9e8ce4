package state

import (
	"cmp"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Agents report cost as a running count, and the spend takes what that gains. When a native session is
// opened, the count may go on, or start again from Meter.Before: zero, or what a killed agent had last saved.
// A fall shows a new start, but a new count can pass the old one in a single turn. So until the first turn
// ends, the meter is in doubt: the spend takes only the sure gain, and the native session keeps the old count.

// openMeter chooses the count that a native session's first report is compared with.
func (s *State) openMeter(ready *messages.ExecutionReady) {
	native, reports := s.Current().GetNative(), ready.GetReporting().GetCost()
	unknown := reports == messages.CostReports_COST_REPORTS_UNKNOWN_START
	var last *Meter
	switch {
	case reports == messages.CostReports_COST_REPORTS_SINCE_OPENED:
	case ready.GetResumed():
		last = native.GetMeter()
	case ready.GetSameProcess() && unknown:
		last = s.Meter
	}
	s.Meter = cmp.Or(proto.CloneOf(last), &Meter{})
	s.Meter.InDoubt = s.Meter.GetCost() > 0
	if unknown {
		// For want of any sign, it counts for each process.
		s.Meter.Before, s.Meter.RestartLikely = 0, ready.GetResumed()
	}
	native.Meter = proto.CloneOf(s.Meter)
}

// suspectMeter notes, as an execution starts, that the last one's agent died, and may not have saved its count.
func (s *State) suspectMeter() {
	agent := s.Current()
	if meter := agent.GetNative().GetMeter(); meter.GetTokens() > 0 && s.GetExecution().GetCause().GetCode() == fault.AgentExited {
		meter.RestartLikely = !agent.countsLastRequest()
	}
}

// read moves the meter to a new count, and returns what that has surely gained.
func (m *Meter) read(count float64, currency string) float64 {
	switch {
	case currency != "" && m.Currency != "" && currency != m.Currency:
		m.restart(0)
	case count >= m.Cost:
	case m.InDoubt && count >= m.Before:
		m.restart(m.Before)
	default:
		m.restart(0)
	}
	gain := count - m.Cost
	m.Cost, m.Currency = count, cmp.Or(currency, m.Currency)
	return gain
}

// restart keeps the price of a token as it was.
func (m *Meter) restart(from float64) {
	if m.Cost > 0 {
		m.Tokens = uint64(float64(m.Tokens) * from / m.Cost)
	}
	m.Cost, m.Before, m.InDoubt, m.RestartLikely = from, from, false, false
}

// startedAgain judges a count in doubt by the tokens of its first turn: the start that gives them a price
// nearer to the one before is taken to be the true one.
func (s *State) startedAgain(tokens uint64) bool {
	agent, now := s.Current(), s.Meter
	old := agent.GetNative().GetMeter()
	trusted := !now.GetRestartLikely() && agent.GetReporting().GetCost() != messages.CostReports_COST_REPORTS_UNKNOWN_START
	if trusted || tokens == 0 || old.GetTokens() == 0 {
		return now.GetRestartLikely()
	}
	expected := old.GetCost() / float64(old.GetTokens()) * float64(tokens)
	return math.Abs(now.GetCost()-now.GetBefore()-expected) < math.Abs(now.GetCost()-old.GetCost()-expected)
}

// settleMeter ends any doubt, and returns the cost that it has kept out of the spend.
func (s *State) settleMeter(startedAgain bool) (missed float64) {
	now, old := s.Meter, s.Current().GetNative().GetMeter()
	switch {
	case !now.GetInDoubt():
	case startedAgain && old.GetCost() > 0:
		missed = old.GetCost() - now.Before
		now.Tokens = uint64(float64(now.Tokens) * now.Before / old.GetCost())
	default:
		now.Before = old.GetCost()
	}
	now.InDoubt, now.RestartLikely = false, false
	return missed
}

// keepMeter gives the native session a count that is not in doubt, for when it is loaded again.
func (s *State) keepMeter() {
	if native := s.Current().GetNative(); native != nil && !s.Meter.GetInDoubt() {
		native.Meter = proto.CloneOf(s.Meter)
	}
}
