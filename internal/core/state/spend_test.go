package state_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

var (
	sinceOpened  = &messages.Reporting{Cost: messages.CostReports_COST_REPORTS_SINCE_OPENED}
	unknownStart = &messages.Reporting{Cost: messages.CostReports_COST_REPORTS_UNKNOWN_START}
	lastRequest  = &messages.Reporting{Tokens: messages.TokenReports_TOKEN_REPORTS_LAST_REQUEST}
	silent       = &messages.Reporting{Tokens: messages.TokenReports_TOKEN_REPORTS_NONE, Cost: messages.CostReports_COST_REPORTS_NONE}
)

// ledger writes the log of a session whose agents report in one way.
type ledger struct {
	*logtest.Session
	reporting *messages.Reporting
}

func newLedger(reporting *messages.Reporting) ledger {
	l := ledger{logtest.New(), reporting}
	l.play("new")
	return l
}

func (l ledger) add(payloads ...proto.Message) {
	for _, e := range event.List(payloads...) {
		l.Add(e)
	}
}

func (l ledger) open(ready *messages.ExecutionReady, before ...proto.Message) {
	ready.NativeId, ready.Reporting = "n", l.reporting
	l.add(&messages.ExecutionStarted{})
	l.add(append(before, ready)...)
}

func (l ledger) end(ended *messages.AttemptEnded) {
	l.add(ended, &messages.RunEnded{Tokens: ended.GetTokens()})
	l.Run = 0
}

// play logs a story. "1000$2.5" is a turn of so many tokens that leaves the agent's count at that cost,
// either of which may be missing, and "~2.5" is a count between turns.
func (l ledger) play(story string) {
	cost := func(text string) {
		amount, currency, _ := strings.Cut(text+"/USD", "/")
		if count, err := strconv.ParseFloat(amount, 64); err == nil {
			l.add(&messages.Usage{Cost: count, Currency: currency[:3]})
		}
	}
	for word := range strings.FieldsSeq(story) {
		switch tokens, count, isTurn := strings.Cut(word, "$"); {
		case isTurn:
			l.Ask("go")
			cost(count)
			l.Accept()
			ended := &messages.AttemptEnded{}
			if input, err := strconv.ParseUint(tokens, 10, 64); err == nil {
				ended.Tokens = &messages.TokenCounts{Input: input}
			}
			l.end(ended)
		case word[0] == '~':
			cost(word[1:])
		case word == "new":
			l.open(&messages.ExecutionReady{})
		case word == "reset":
			l.open(&messages.ExecutionReady{SameProcess: true}, &messages.ContextReset{})
		case word == "load":
			l.open(&messages.ExecutionReady{Resumed: true})
		case word == "killed":
			l.add(&messages.ExecutionFailed{Cause: fault.New(fault.AgentExited, "killed")})
		case word == "away":
			l.open(&messages.ExecutionReady{}, &messages.AgentSwitched{Agent: "b"})
		case word == "back":
			l.open(&messages.ExecutionReady{Resumed: true}, &messages.AgentSwitched{Agent: "a"})
		default:
			panic(word)
		}
	}
}

func TestCostIsRightWhereverTheAgentsCountStarts(t *testing.T) {
	for name, c := range map[string]struct {
		reporting  *messages.Reporting
		story      string
		cost       float64
		incomplete bool
	}{
		"with the native session":     {nil, "1000$1 1000$2 load 5000$2.5 reset 1000$4 new 1000$5", 11.5, false},
		"a switch and back":           {nil, "1000$1 away 1000$3 back 1000$2", 5, false},
		"a fall is a new start":       {nil, "1000$0.47 load 10$0.005 1000$1.005 1000$1", 2.475, false},
		"since it was opened":         {sinceOpened, "1000$1 load 1$2 reset 1$3 away 1$4 back 1$5", 15, false},
		"killed, and fell to a save":  {nil, "1000$1 load 3000$4 killed load 1000$2", 5, false},
		"killed, and passed":          {nil, "1000$1 load 1000$2 killed load 3000$4 1000$5", 6, false},
		"killed, but had saved":       {nil, "1000$1 load 1000$2 killed load 3000$5", 5, false},
		"the machine died":            {nil, "1000$1 load 3000$4 load 1000$2", 5, false},
		"killed, with partial tokens": {lastRequest, "1000$1 killed load 9000$2", 2, true},
		"unknown, for each process":   {unknownStart, "1000$1 load 1000$1 load 5000$5 reset 1000$6 new 7000$7 load 500$0.5", 15.5, false},
		"unknown, for each session":   {unknownStart, "1000$1 load 1000$2 load 5000$7 reset 9000$9", 16, false},
		"unknown, with no tokens":     {unknownStart, "$1 load $2 reset $3", 4, true},
		"unknown, told at the load":   {unknownStart, "1000$1 load ~1 9000$2", 2, false},
		"unknown, loaded twice":       {unknownStart, "1000$1 load load 2000$2", 3, false},
		"work between turns":          {nil, "1000$1 ~1.5 1000$2.5", 2.5, true},
		"a repeat between turns":      {nil, "1000$1 ~1 ~0 1000$2", 2, false},
		"no cost":                     {nil, "1000$1 1000$", 1, true},
		"no tokens":                   {nil, "1000$1 0$2", 2, true},
		"no number":                   {nil, "1000$1 ~NaN ~-3 ~Inf 1000$2", 2, true},
		"another currency":            {nil, "1000$1 away 1000$100/JPY back 1000$2/usd", 2, true},
	} {
		l := newLedger(c.reporting)
		l.play(c.story)
		spend := l.State().GetSpend()
		assert.InDelta(t, c.cost, spend.GetCost(), 1e-9, name)
		assert.Equal(t, c.incomplete, spend.GetIncomplete(), name)
		assert.Equal(t, "USD", spend.GetCurrency(), name)
	}
}

func TestSpendNeverFallsWhateverIsReported(t *testing.T) {
	words := strings.Fields("new reset load killed 1$1 900$0.1 $7 5$ 40$3/EUR ~2 ~NaN ~-1 ~1e300 18446744073709551615$9e14")
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := newLedger([]*messages.Reporting{nil, sinceOpened, unknownStart}[seed%3])
		for range 60 {
			l.play(words[random.IntN(len(words))])
		}
		now := state.New()
		for _, e := range l.Events {
			before, checkpoint := now.GetSpend(), encode(t, now)
			now = state.FromCheckpoint(checkpoint).With(e)
			require.GreaterOrEqual(t, now.GetSpend().GetTokens().GetInput(), before.GetTokens().GetInput(), "seed %d", seed)
			require.True(t, now.GetSpend().GetCost() >= before.GetCost() && !math.IsInf(now.GetSpend().GetCost(), 0), "seed %d", seed)
		}
	}
}

func TestEveryAttemptCountsForItsRunAndItsSession(t *testing.T) {
	l := newLedger(nil)
	l.play("100$1")
	l.Ask("go")
	l.add(&messages.Usage{Cost: 3}, &messages.AttemptEnded{Cause: fault.New(fault.Stopped, "steered"), Tokens: &messages.TokenCounts{Input: 5000, Output: 7}})
	l.Send(l.Steer("no"))
	l.add(&messages.AttemptEnded{Cause: fault.New(fault.UsageLimit, "quota"), Refused: true})
	l.Send()
	l.add(&messages.AttemptEnded{Unsent: true})
	want := &messages.Spend{Tokens: &messages.TokenCounts{Input: 5000, Output: 7}, Cost: 2, Currency: "USD"}
	require.Equal(t, want.String(), l.State().GetRun().GetSpend().String())

	l.Send(l.Steer("again"))
	l.end(&messages.AttemptEnded{Cause: fault.New(fault.AgentExited, "died")})
	require.EqualValues(t, 5100, l.State().GetSpend().GetTokens().GetInput())
	require.True(t, l.State().GetSpend().GetIncomplete(), "an attempt died unreported")
}

func TestAnOldLogHasItsTokensAndACopyStartsAtZero(t *testing.T) {
	for _, copied := range []proto.Message{&messages.SessionForked{}, &messages.SessionImported{}} {
		l := newLedger(nil)
		l.Ask("go")
		l.add(&messages.AttemptEnded{}, &messages.RunEnded{Tokens: &messages.TokenCounts{Input: 30}})
		require.EqualValues(t, 30, l.State().GetSpend().GetTokens().GetInput())
		l.add(copied)
		require.Nil(t, l.State().GetSpend())
	}
}

func withBudget(l ledger, tokens uint64, cost float64) *state.State {
	now := l.State()
	now.Created.Budget = &messages.Budget{Tokens: &tokens, Cost: &cost}
	return now
}

func TestABudgetIsSpentOnceItIsReached(t *testing.T) {
	l := newLedger(sinceOpened)
	l.play("$0.7 load $0.1")
	l.Ask("go")
	l.end(&messages.AttemptEnded{Tokens: &messages.TokenCounts{Input: 1, Output: 20, CacheRead: 300, CacheWrite: 4000, Reasoning: 10}})
	require.Nil(t, withBudget(l, 0, 0).OverBudget())
	require.Nil(t, withBudget(l, 4322, 0.81).OverBudget())
	require.Equal(t, fault.Budget, withBudget(l, 4321, 0).OverBudget().GetCode())
	require.Contains(t, withBudget(l, 0, 0.8).OverBudget().GetMessage(), "0.8 of 0.8 USD; raise it with: runtime set name --budget-cost")
}

func TestABudgetThatReportsCannotEnforceIsExplained(t *testing.T) {
	for _, c := range []struct {
		reporting           *messages.Reporting
		story, tokens, cost string
	}{
		{silent, "", "a reports no tokens", "a reports no cost"},
		{silent, "10$1", "", ""},
		{lastRequest, "10$1", "only the last request", ""},
		{unknownStart, "", "", ""},
		{unknownStart, "$1", "a reports no tokens", ""},
		{unknownStart, "10$0", "", "a reports no cost"},
		{nil, "10$1 away 10$1/EUR", "", "b counts in EUR, and the session in USD"},
	} {
		l := newLedger(c.reporting)
		l.play(c.story)
		for _, pair := range [][2]string{{c.tokens, withBudget(l, 1, 0).Unenforceable()}, {c.cost, withBudget(l, 0, 1).Unenforceable()}} {
			assert.Contains(t, pair[1], pair[0], c.story)
			assert.Equal(t, pair[0] == "", pair[1] == "", c.story)
		}
	}
}
