package supervision_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

// everyVerdict tries each kind of failure in each situation. There are few enough to need no sampling.
func everyVerdict(t *testing.T, holds func(messages.FailureCode, mail.Situation, *mail.Verdict) bool) {
	t.Helper()
	const stages = int(mail.Resting + 1)
	for number := range messages.FailureCode_name {
		failure := &messages.Failure{Code: messages.FailureCode(number)}
		for n := range stages * 5 * 5 << 2 {
			next := func(base int) int { digit := n % base; n /= base; return digit }
			at := mail.Situation{Tries: next(5), Unclassified: next(5), UsedProcess: next(2) == 1, Reset: next(2) == 1, Stage: mail.Stage(next(stages))}
			if verdict := supervision.Judge(failure, at); !holds(failure.GetCode(), at, verdict) {
				require.Failf(t, "a wrong verdict", "%s in %+v gives %+v", failure.GetCode().String(), at, verdict)
			}
		}
	}
}

func TestARejectedRestoreIsNeverRetriedAndItsAgentIsEnded(t *testing.T) {
	everyVerdict(t, func(_ messages.FailureCode, at mail.Situation, verdict *mail.Verdict) bool {
		return at.Stage != mail.Restoring || verdict.Action == mail.Fail && verdict.EndAgent
	})
}

func TestARejectedRestoreMarksTheExecutionFailedUnlessItWasCalledOff(t *testing.T) {
	everyVerdict(t, func(code messages.FailureCode, at mail.Situation, verdict *mail.Verdict) bool {
		if code == fault.Stopped || code == fault.Closed {
			return at.Stage != mail.Restoring || verdict.Failed == nil
		}
		return at.Stage != mail.Restoring || verdict.Failed != nil && verdict.Failed.GetCause().GetCode() == code
	})
}

func TestALoadLeadsToAReplacementOnlyIfTheSessionIsLostOrFull(t *testing.T) {
	everyVerdict(t, func(code messages.FailureCode, at mail.Situation, verdict *mail.Verdict) bool {
		lost := code == fault.ResumeFailed || code == fault.ContextExhausted || code == fault.AgentError && at.Unclassified >= 3
		return at.Stage != mail.Loading || (verdict.Action == mail.Replace) == lost
	})
}

func TestEveryRetryIsBounded(t *testing.T) {
	everyVerdict(t, func(_ messages.FailureCode, at mail.Situation, verdict *mail.Verdict) bool {
		if at.Stage == mail.Creating {
			// The next try is in a process that has had no native session.
			return verdict.Action != mail.Retry || at.UsedProcess && verdict.EndAgent
		}
		return verdict.Action != mail.Retry || at.Tries < 4
	})
}

func TestAnAgentThatDiedOrBrokeTheProtocolIsNeverUsedAgain(t *testing.T) {
	everyVerdict(t, func(code messages.FailureCode, _ mail.Situation, verdict *mail.Verdict) bool {
		broken := slices.Contains([]messages.FailureCode{fault.AgentExited, fault.Protocol, fault.SessionReused, fault.Internal}, code)
		return !broken || verdict.EndAgent
	})
}
