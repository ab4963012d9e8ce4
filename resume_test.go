package agentruntime_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestAResumeRestoresTheSettingsAndRecordsNoHistory(t *testing.T) {
	for name, steps := range map[string][]testkit.Step{"load": nil, "resume without a replay": {testkit.WithholdReplay()}} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := k.SessionWithHistory()
			k.Agent.Next(testkit.LoadSession, steps...)

			require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())

			require.Equal(t, slices.Concat([]string{"Start", "LoadSession native-1"}, restore, []string{"Prompt native-1"}), calls(k.Agent))
			require.Equal(t, [][]string{{"go on"}}, prompts(k.Agent))
			only(t, s, &messages.ExecutionReady{NativeId: "native-1", Resumed: true})
			only(t, s, &messages.UserMessage{})
			only(t, s, &messages.AgentMessage{})
			requireNoMove(s)
		})
	}
}

func TestAResumeFollowsANewID(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.Next(testkit.LoadSession, testkit.UseID("renamed"))

	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())

	require.Equal(t, "renamed", s.Info().GetNativeId())
	requireNoMove(s)
}

func TestAResumeThatRefusesASettingGetsNoPrompt(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.Next(testkit.SetOf("mode"), testkit.Pretend())

	s.Prompt("go on").RequireFailed(fault.SettingRefused)

	require.Equal(t, []string{"Start", "LoadSession native-1", "Set model=large", "Set mode=plan", "Close"}, calls(k.Agent))
	s.Expect(failedWith(fault.SettingRefused), &messages.RunEnded{})
	s.RequireNo(&messages.ExecutionReady{}, &messages.SettingsChanged{})
}

func TestALoadWithNoHistoryIsAFailedResume(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.ForgetTurns(1)

	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())

	only(t, s, &messages.TransferRecorded{Reason: resumeFailed, FromNativeId: "native-1", ToNativeId: "native-2"})
}

func TestAReplayThatLacksTheLastTurnIsOwedThatTurn(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	s.Prompt("remember #pear").RequireCompleted()
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetTurns(1)

	require.Equal(t, chosen+" #apple #pear", s.Prompt("go on").RequireCompleted())

	only(t, s, &messages.ExecutionReady{NativeId: "native-1", Resumed: true, TurnsMissing: 1})
	require.Contains(t, handoffText(t, s), "remember #pear")
	require.NotContains(t, handoffText(t, s), "remember #apple")
	s.RequireNo(&messages.TransferRecorded{})
}

func TestALostTurnIsOwedThoughItsWordsWereSentBefore(t *testing.T) {
	for name, between := range map[string]string{"long ago": "something else", "time after time": "continue"} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			for _, text := range slices.Concat([]string{"continue"}, slices.Repeat([]string{between}, 10), []string{"continue"}) {
				s.Prompt(text).RequireCompleted()
			}
			require.NoError(t, s.Park(k.Context()))
			k.Agent.ForgetTurns(1)

			s.Prompt("go on").RequireCompleted()

			only(t, s, &messages.ExecutionReady{Resumed: true, TurnsMissing: 1})
			require.Contains(t, handoffText(t, s), "continue")
		})
	}
}

func TestAnInterruptedFirstTurnThatALoadLacksIsHandedOver(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(chosenOptions())
	turn := k.Agent.Hold(testkit.Prompt)
	s.Prompt("remember #apple")
	turn.Reached()
	s.Stop()
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetTurns(1)

	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())

	require.Contains(t, handoffText(t, s), "remember #apple")
	s.RequireNo(&messages.TransferRecorded{})
}

func TestALoadThatReportsAFullWindowIsReplaced(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.Next(testkit.LoadSession, fail(fault.ContextExhausted, "prompt is too long"))

	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())

	only(t, s, &messages.TransferRecorded{Reason: messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED})
}

func TestLoadErrorsAreRetriedAndOnlyUnclassifiedOnesReplace(t *testing.T) {
	inUse, odd, death := fail(fault.AgentUnavailable, "in use"), testkit.Fail(errors.New("odd")), testkit.Die("exit status 1")
	times := func(n int, step testkit.Step) []testkit.Step { return slices.Repeat([]testkit.Step{step}, n) }
	for name, c := range map[string]struct {
		answers  []testkit.Step
		loads    int
		failure  messages.FailureCode
		replaced bool
	}{
		"in use for a while":    {answers: times(3, inUse), loads: 4},
		"in use for good":       {answers: times(4, inUse), loads: 4, failure: fault.AgentUnavailable},
		"dies for a while":      {answers: times(3, death), loads: 4},
		"dies for good":         {answers: times(4, death), loads: 4, failure: fault.AgentExited},
		"two unclassified":      {answers: times(2, odd), loads: 3},
		"three unclassified":    {answers: times(3, odd), loads: 3, replaced: true},
		"in use does not count": {answers: []testkit.Step{odd, inUse, odd}, loads: 4},
		"unknown id":            {answers: times(1, fail(fault.ResumeFailed, "not found")), loads: 1, replaced: true},
		"login needed":          {answers: times(1, fail(fault.LoginNeeded, "please log in")), loads: 1, failure: fault.LoginNeeded},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := k.SessionWithHistory()
			k.Clock.SkipWaits(longestBackOff)
			for _, answer := range c.answers {
				k.Agent.Next(testkit.LoadSession, answer)
			}
			start := k.Clock.Now()

			if run := s.Prompt("go on"); c.failure == 0 {
				require.Equal(t, chosen+" #apple", run.RequireCompleted())
			} else {
				run.RequireFailed(c.failure)
				require.Empty(t, prompts(k.Agent))
			}

			require.Len(t, calls(k.Agent, testkit.LoadSession), c.loads)
			require.Equal(t, c.loads > 1, k.Clock.Now().After(start), "only a retry backs off")
			if c.replaced {
				only(t, s, &messages.TransferRecorded{Reason: resumeFailed})
				return
			}
			requireNoMove(s)
			require.Empty(t, calls(k.Agent, testkit.NewSession))
			require.Equal(t, "native-1", s.Info().GetNativeId())
		})
	}
}

func TestALoadThatTimesOutIsRetriedAndNeverReplaces(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Clock.SkipWaits(longestBackOff)
	var loads []*testkit.Hold
	for range 4 {
		loads = append(loads, k.Agent.Hold(testkit.LoadSession))
	}

	run := s.Prompt("go on")
	for _, load := range loads {
		load.Reached()
		k.Clock.WaitTimer(time.Minute)
		k.Clock.Advance(time.Minute)
	}

	run.RequireFailed(fault.TimedOut)
	requireNoMove(s)
	require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())
}

func TestANativeSessionThatWasNeverPromptedIsSimplyMadeAnew(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(chosenOptions())
	require.NoError(t, s.Park(k.Context()))

	require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())

	require.Empty(t, calls(k.Agent, testkit.LoadSession))
	require.Equal(t, [][]string{{"hello"}}, prompts(k.Agent))
	requireNoMove(s)
}

func TestAMessageStoppedBeforeItWasSentMakesNothingOwed(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	starting := k.Agent.Hold(testkit.Start)
	run := s.Prompt("about #pear")
	starting.Reached()
	s.Stop()
	run.RequireInterrupted()

	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())
	requireNoMove(s)

	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetSessions()
	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted(), "nor is it in a later handoff")
}
