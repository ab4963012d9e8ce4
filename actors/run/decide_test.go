package run

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// everyDecision tries each kind of failure at each stage, in each situation of a run.
func everyDecision(t *testing.T, holds func(code messages.FailureCode, o outcome, before course, accepted, goesOn bool) bool) {
	t.Helper()
	used := &state.State{Agent: "a", Agents: map[string]*state.Agent{"a": {Native: &state.Native{Prompted: true}}}}
	for number := range messages.FailureCode_name {
		for n := range 3 * 5 << 4 {
			next := func(base int) int { digit := n % base; n /= base; return digit }
			o := outcome{failure: &messages.Failure{Code: messages.FailureCode(number)}, stage: mail.Preparing + mail.Stage(next(3))}
			c := course{bounds: limits.Limits{}.OrDefault(), misfires: next(5), replaced: map[string]bool{"a": next(2) == 1}, limit: o.failure}
			c.fallbacks = make([]*mail.Target, next(2))
			if next(2) == 1 {
				c.goal.Fallback = &mail.Target{Agent: "b"}
			}
			a, before := &attempt{attached: &mail.Attached{State: used}, accepted: next(2) == 1}, c
			over, _ := c.decide(a, o)
			require.True(t, holds(o.failure.GetCode(), o, before, a.accepted, over.Run == nil), "%+v in %+v", o, before)
		}
	}
}

func TestAMessageThatWasSentGoesAgainOnlyIfALimitRefusedIt(t *testing.T) {
	everyDecision(t, func(code messages.FailureCode, o outcome, before course, accepted, goesOn bool) bool {
		// A fallback is the session's agent by the time that it is prompted.
		sent := o.stage == mail.Prompting && before.goal.Fallback == nil
		return !sent || !goesOn || !accepted && (code == fault.ContextExhausted || code == fault.UsageLimit)
	})
}

func TestARunGoesOnOnlyWhileItHasSomethingLeftToTry(t *testing.T) {
	everyDecision(t, func(_ messages.FailureCode, _ outcome, before course, _, goesOn bool) bool {
		return !goesOn || len(before.fallbacks) > 0 || !before.replaced["a"] || before.misfires < unsentTries-1
	})
}
