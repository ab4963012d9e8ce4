package supervision_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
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

// troubled is a native session that has failed so often in earlier runs, with this error.
func troubled(failure *messages.Failure, times uint32) mail.Suspect {
	native := &state.Native{Id: "old"}
	if times > 0 {
		native.Trouble, native.TroubleRun = &messages.RecoveryPlanned{Failures: times, Error: fault.Gist(failure)}, 1
	}
	return mail.Suspect{Agent: "a", Record: &state.Agent{Native: native}, Run: 2}
}

// nextStep is what a verdict does about the native session: "now" if it is replaced at once.
func nextStep(failure *messages.Failure, stage mail.Stage, suspect mail.Suspect) string {
	verdict := supervision.Judge(failure, mail.Situation{Stage: stage, Tries: 4, Loaded: true, Suspect: suspect})
	if verdict.Action == mail.Replace {
		return "now"
	}
	return strings.TrimPrefix(verdict.Recovery.GetNext().String(), "RECOVERY_STEP_")
}

func TestEachRunThatFailsLeadsAStepFurther(t *testing.T) {
	for _, c := range []struct {
		code  messages.FailureCode
		stage mail.Stage
		steps []string
	}{
		{fault.AgentError, mail.Prompting, []string{"RETRY", "RESTART", "REPLACE"}},
		{fault.AgentExited, mail.Prompting, []string{"RESTART", "REPLACE"}},
		{fault.TimedOut, mail.Loading, []string{"RESTART", "now"}},
		{fault.Limit, mail.Loading, []string{"RESTART", "now"}},
		{fault.AgentExited, mail.Restoring, []string{"RESTART", "now"}},
		{fault.AgentUnavailable, mail.Loading, []string{"RESTART", "RESTART", "now"}},
		{fault.SettingRefused, mail.Restoring, []string{"UNSPECIFIED", "UNSPECIFIED", "UNSPECIFIED"}},
		{fault.AgentExited, mail.Resting, []string{"UNSPECIFIED", "UNSPECIFIED", "UNSPECIFIED"}},
	} {
		failure := fault.New(c.code, "no")
		for before, want := range c.steps {
			require.Equal(t, want, nextStep(failure, c.stage, troubled(failure, uint32(before))), "%v at stage %d after %d", c.code, c.stage, before)
		}
	}
}

func TestOneRunCountsOnce(t *testing.T) {
	failure := fault.New(fault.AgentError, "no")
	suspect := troubled(failure, 1)
	suspect.Run = suspect.Record.GetNative().GetTroubleRun()

	require.Equal(t, "RETRY", nextStep(failure, mail.Prompting, suspect))
}

func TestAFaultOfTheServiceNeverEscalates(t *testing.T) {
	for _, failure := range []*messages.Failure{
		{Code: fault.LoginNeeded}, {Code: fault.UsageLimit}, {Code: fault.AgentError, ServiceFault: true}, {Code: fault.AgentUnavailable, ServiceFault: true},
	} {
		for stage := range mail.Resting + 1 {
			require.Equal(t, "UNSPECIFIED", nextStep(failure, stage, troubled(failure, 9)), "%v at stage %d", failure.GetCode(), stage)
		}
		require.False(t, supervision.ReplacesAtOnce(failure, troubled(failure, 9)))
	}
}

func TestOnlyTheSameErrorLeadsBackAndKeepsTheOriginal(t *testing.T) {
	first, again, other := fault.New(fault.AgentError, "no route 1"), fault.New(fault.AgentError, "no route 2"), fault.New(fault.AgentError, "bad history")
	fresh, cleared := troubled(first, 0), troubled(first, 5)
	fresh.Record.Original = troubled(first, 3).Record.GetNative()
	cleared.Record.Native.ClearedOf = []string{fault.Gist(first)}

	require.Equal(t, "GO_BACK", nextStep(again, mail.Prompting, fresh))
	require.Equal(t, "RETRY", nextStep(other, mail.Prompting, fresh))
	require.Equal(t, "RESTART", nextStep(again, mail.Prompting, cleared))
	require.Equal(t, "REPLACE", nextStep(other, mail.Prompting, cleared))
}
