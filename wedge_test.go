package agentruntime_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// loadTries is how often one run tries a load.
const loadTries = 4

func repeat(agent *testkit.Agent, times int, method testkit.Method, steps ...testkit.Step) {
	for range times {
		agent.Next(method, steps...)
	}
}

func requireAdvice(t *testing.T, run *testkit.Run, code messages.FailureCode, advice string) {
	t.Helper()
	require.Contains(t, run.RequireFailed(code).Cause().GetMessage(), advice)
}

func withHistoryAndNoWaits(t *testing.T) (*testkit.Kit, *testkit.Session) {
	k := testkit.New(t)
	k.Clock.SkipWaits(longestBackOff)
	return k, k.SessionWithHistory()
}

func TestALoadThatAlwaysFailsIsReplacedByTheSecondPrompt(t *testing.T) {
	for name, c := range map[string]struct {
		step testkit.Step
		code messages.FailureCode
	}{
		"it kills the agent":      {testkit.Die("out of memory"), fault.AgentExited},
		"it replays past a limit": {fail(fault.Limit, "a line is too long"), fault.Limit},
		"it breaks the protocol":  {fail(fault.Protocol, "not JSON"), fault.Protocol},
	} {
		t.Run(name, func(t *testing.T) {
			k, s := withHistoryAndNoWaits(t)
			repeat(k.Agent, 2*loadTries, testkit.LoadSession, c.step)

			requireAdvice(t, s.Prompt("one"), c.code, "fresh native session")
			requireNoMove(s)
			k.Crash()

			require.Equal(t, chosen+" #apple", s.Prompt("two").RequireCompleted())
			only(t, s, &messages.TransferRecorded{Reason: resumeFailed})
		})
	}
}

func TestALoadThatHangsIsReplacedByTheSecondPrompt(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{StartTimeout: 10 * longestBackOff}))
	k.Clock.SkipWaits(longestBackOff)
	s := k.SessionWithHistory()
	hang := func(text string) *testkit.Run {
		var loads []*testkit.Hold
		for range loadTries {
			loads = append(loads, k.Agent.Hold(testkit.LoadSession))
		}
		run := s.Prompt(text)
		for _, load := range loads {
			load.Reached()
			k.Clock.Advance(10 * longestBackOff)
		}
		return run
	}

	requireAdvice(t, hang("one"), fault.TimedOut, "fresh native session")

	require.Equal(t, chosen+" #apple", hang("two").RequireCompleted())
}

func TestAStaleLockIsReplacedOnlyByTheThirdPrompt(t *testing.T) {
	k, s := withHistoryAndNoWaits(t)
	repeat(k.Agent, 3*loadTries, testkit.LoadSession, fail(fault.AgentUnavailable, "the session is locked"))

	requireAdvice(t, s.Prompt("one"), fault.AgentUnavailable, "tries the load again")
	requireAdvice(t, s.Prompt("two"), fault.AgentUnavailable, "fresh native session")
	requireNoMove(s)

	require.Equal(t, chosen+" #apple", s.Prompt("three").RequireCompleted())
	only(t, s, &messages.TransferRecorded{Reason: resumeFailed})
}

func TestALockNeverCostsTheNativeSessionInItsFirstRun(t *testing.T) {
	k, s := withHistoryAndNoWaits(t)
	repeat(k.Agent, 2, testkit.Prompt, fail(fault.AgentError, "it went wrong"))
	s.Prompt("one").RequireFailed(fault.AgentError)
	s.Prompt("two").RequireFailed(fault.AgentError)
	repeat(k.Agent, loadTries, testkit.LoadSession, fail(fault.AgentUnavailable, "the session is locked"))

	s.Prompt("three").RequireFailed(fault.AgentUnavailable)

	require.Equal(t, chosen+" #apple", s.Prompt("four").RequireCompleted())
	requireNoMove(s)
}

func TestAnAdapterThatOutlivesItsEngineIsRestarted(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	repeat(k.Agent, 2, testkit.Prompt, fail(fault.AgentError, "the engine is gone"))

	requireAdvice(t, s.Prompt("one"), fault.AgentError, "tries again")
	requireAdvice(t, s.Prompt("two"), fault.AgentError, "restarts the agent")

	require.Equal(t, chosen+" #apple", s.Prompt("three").RequireCompleted())
	require.Equal(t, []string{"Close", "Start", "LoadSession native-1"}, calls(k.Agent, testkit.Close, testkit.Start, testkit.LoadSession))
	requireNoMove(s)
}

func TestAHistoryThatTheModelRejectsIsReplacedByTheThirdPrompt(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	repeat(k.Agent, 3, testkit.Prompt, fail(fault.AgentError, "400 a tool_use has no result"))
	s.Prompt("one").RequireFailed(fault.AgentError)
	s.Prompt("two").RequireFailed(fault.AgentError)
	requireNoMove(s)

	require.Equal(t, chosen+" #apple #pear", s.Prompt("three #pear").RequireCompleted())

	only(t, s, &messages.TransferRecorded{Reason: resumeFailed, FromNativeId: "native-1"})
	require.NotContains(t, handoffText(t, s), "#pear")
	require.Equal(t, []string{"remember #apple", "one", "two", "three #pear"}, userMessages(t, s))
}

func TestAHistoryThatKillsTheAgentIsReplacedByTheThirdPrompt(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	repeat(k.Agent, 2, testkit.Prompt, testkit.Die("stack overflow"))

	requireAdvice(t, s.Prompt("one"), fault.AgentExited, "restarts the agent")
	requireAdvice(t, s.Prompt("two"), fault.AgentExited, "fresh native session")

	require.Equal(t, chosen+" #apple", s.Prompt("three").RequireCompleted())
	only(t, s, &messages.TransferRecorded{Reason: resumeFailed})
}

func TestFailuresWithASuccessBetweenThemDoNotAddUp(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	for range 4 {
		k.Agent.Next(testkit.Prompt, fail(fault.AgentError, "it went wrong"))
		requireAdvice(t, s.Prompt("try"), fault.AgentError, "tries again")
		s.Prompt("again").RequireCompleted()
	}

	require.Empty(t, calls(k.Agent, testkit.Start, testkit.NewSession))
}

func TestAFaultOfTheServiceNeverCostsTheNativeSession(t *testing.T) {
	for name, failure := range map[string]*messages.Failure{
		"a login":     {Code: fault.LoginNeeded},
		"a limit":     {Code: fault.UsageLimit},
		"an overload": {Code: fault.AgentUnavailable, ServiceFault: true},
		"a 500":       {Code: fault.AgentError, ServiceFault: true},
	} {
		for _, method := range []testkit.Method{testkit.Prompt, testkit.LoadSession} {
			t.Run(name+" at "+string(method), func(t *testing.T) {
				k, s := withHistoryAndNoWaits(t)
				tries := 1
				if method == testkit.LoadSession && failure.GetServiceFault() {
					tries = loadTries
				}
				for range 5 {
					repeat(k.Agent, tries, method, testkit.Fail(failure))
					s.Prompt("try").RequireFailed(failure.GetCode())
				}

				require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())
				require.Equal(t, "native-1", s.Info().GetNativeId())
				s.RequireNo(&messages.RecoveryPlanned{}, &messages.TransferRecorded{})
			})
		}
	}
}

func TestAFreshSessionThatFailsTheSameWayGivesWayToTheOriginalForGood(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	outage := func(times int, text string) {
		repeat(k.Agent, times, testkit.Prompt, testkit.Ignore(), fail(fault.AgentError, text))
	}
	outage(3, "no route for request 17")
	outage(6, "no route for request 18")
	s.Prompt("one").RequireFailed(fault.AgentError)
	s.Prompt("two").RequireFailed(fault.AgentError)

	requireAdvice(t, s.Prompt("three"), fault.AgentError, "goes back to the original")
	k.Crash()
	for range 5 {
		s.Prompt("still down").RequireFailed(fault.AgentError)
	}

	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())
	require.Equal(t, "native-1", s.Info().GetNativeId())
	require.Len(t, calls(k.Agent, testkit.NewSession), 1)
}

func TestAnOutageDuringAHandoffDoesNotCostTheNativeSession(t *testing.T) {
	k, other := twoAgents(t)
	s := liveSession(k)
	switchTo(t, k, s, "other")
	s.Prompt("and #pear").RequireCompleted()
	require.Len(t, prompts(other), 1)
	switchTo(t, k, s, testkit.AgentName)
	repeat(k.Agent, 3, testkit.Prompt, testkit.Ignore(), fail(fault.AgentError, "no route"))
	for range 3 {
		s.Prompt("try").RequireFailed(fault.AgentError)
	}

	require.Equal(t, chosen+" #apple #pear", s.Prompt("go on").RequireCompleted())
	require.Equal(t, "native-1", s.Info().GetNativeId())
}

func TestADeathThatWasOnceNoFaultOfTheNativeSessionMayBeLater(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	deaths := func(times int) {
		repeat(k.Agent, times, testkit.Prompt, testkit.Ignore(), testkit.Die("exit status 134"))
		for range times {
			s.Prompt("work").RequireFailed(fault.AgentExited)
		}
	}
	deaths(3)
	s.Prompt("go on").RequireCompleted()
	require.Equal(t, "native-1", s.Info().GetNativeId())

	deaths(2)

	require.Contains(t, s.Prompt("go on").RequireCompleted(), "#apple")
	require.NotEqual(t, "native-1", s.Info().GetNativeId())
}
