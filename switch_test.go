package agentruntime_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

const (
	switched   = messages.TransferReason_TRANSFER_REASON_SWITCH
	usageLimit = messages.TransferReason_TRANSFER_REASON_USAGE_LIMIT
)

func switchTo(t *testing.T, k *testkit.Kit, s *testkit.Session, agent string) {
	t.Helper()
	require.NoError(t, s.Switch(k.Context(), agentruntime.Target{Agent: agent}))
}

func twoAgents(t *testing.T) (*testkit.Kit, *testkit.Agent) {
	other := testkit.NewAgent(t)
	return testkit.New(t, withAgent("other", other)), other
}

func TestAFirstVisitGetsAFullHandoffAndAReturnOnlyWhatItMissed(t *testing.T) {
	k, other := twoAgents(t)
	s := liveSession(k)
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Permissions: agentruntime.PolicyReads}))

	require.NoError(t, s.Switch(k.Context(), agentruntime.Target{Agent: "other", Model: "tiny"}))

	only(t, s, &messages.TransferRecorded{Reason: switched, FromAgent: testkit.AgentName, FromNativeId: "native-1", ToAgent: "other", ToNativeId: "native-1"})
	s.RequireNo(&messages.HandoffRecorded{})
	require.Zero(t, k.Agent.Live())
	require.Equal(t, "model=tiny mode=ask effort=low verbose=off", settings(s))
	require.Equal(t, agentruntime.PolicyReads, s.Info().GetPermissions())
	require.Equal(t, settings(s)+" #apple #pear", s.Prompt("remember #pear").RequireCompleted())
	require.Equal(t, [][]string{{handoffText(t, s), "remember #pear"}}, prompts(other))
	only(t, s, &messages.TransferRecorded{})

	mark(k, s)
	switchTo(t, k, s, testkit.AgentName)
	require.Equal(t, chosen+" #apple #pear", s.Prompt("back").RequireCompleted())
	require.Equal(t, slices.Concat([]string{"Start", "LoadSession native-1"}, restore, []string{"Prompt native-1"}), calls(k.Agent))
	require.Contains(t, handoffText(t, s), "remember #pear")
	require.NotContains(t, handoffText(t, s), "remember #apple")

	switchTo(t, k, s, "other")
	require.Contains(t, s.Prompt("again").RequireCompleted(), "model=tiny", "each agent keeps its own snapshot")
}

func TestAReturnThatMissedNothingGetsNoHandoff(t *testing.T) {
	k, _ := twoAgents(t)
	s := liveSession(k)
	switchTo(t, k, s, "other")
	switchTo(t, k, s, testkit.AgentName)

	s.Prompt("back").RequireCompleted()

	require.Equal(t, [][]string{{"back"}}, prompts(k.Agent))
}

func TestAReturnToAnAgentThatForgotGetsEverything(t *testing.T) {
	k, _ := twoAgents(t)
	s := liveSession(k)
	switchTo(t, k, s, "other")
	s.Prompt("remember #pear").RequireCompleted()
	k.Agent.ForgetSessions()
	mark(k, s)

	switchTo(t, k, s, testkit.AgentName)

	require.Equal(t, chosen+" #apple #pear", s.Prompt("back").RequireCompleted())
	requireInOrder(t, handoffText(t, s), "remember #apple", "remember #pear")
}

func TestANativeSessionMadeAnewIsStillOwedItsHandoff(t *testing.T) {
	k, other := twoAgents(t)
	s := liveSession(k)
	switchTo(t, k, s, "other")
	k.Crash()
	mark(k, s)

	require.Equal(t, defaults+" #apple", s.Prompt("hello").RequireCompleted())

	require.Empty(t, calls(other, testkit.LoadSession))
	s.RequireNo(&messages.TransferRecorded{})
}

func TestAFailedSwitchLeavesTheSessionWhereItWas(t *testing.T) {
	for code, arrange := range map[messages.FailureCode]func(*testkit.Agent){
		fault.LaunchFailed:   func(a *testkit.Agent) { a.Next(testkit.Start, testkit.Fail(errors.New("not installed"))) },
		fault.LoginNeeded:    func(a *testkit.Agent) { a.Next(testkit.NewSession, fail(fault.LoginNeeded, "log in")) },
		fault.SettingRefused: func(a *testkit.Agent) { a.Next(testkit.Set, testkit.Pretend()) },
		fault.Stopped:        nil,
	} {
		t.Run(code.Error(), func(t *testing.T) {
			k, other := twoAgents(t)
			s := liveSession(k)
			var held *testkit.Hold
			if arrange == nil {
				held = other.Hold(testkit.Set)
			} else {
				arrange(other)
			}

			wait := k.Go(func(ctx context.Context) error {
				return s.Switch(ctx, agentruntime.Target{Agent: "other", Mode: "auto"})
			})
			if held != nil {
				held.Reached()
				s.Stop()
			}

			requireCode(t, wait(), code)
			require.Zero(t, other.Live())
			require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
			require.Equal(t, []string{"Prompt native-1"}, calls(k.Agent, testkit.Prompt))
			s.RequireNo(&messages.AgentSwitched{}, &messages.SettingsChanged{})
			requireNoMove(s)
		})
	}
}

func TestResetForgetsEveryAgentsNativeSession(t *testing.T) {
	k, _ := twoAgents(t)
	s := liveSession(k)
	switchTo(t, k, s, "other")
	require.NoError(t, s.Reset(k.Context()))
	s.Prompt("remember #pear").RequireCompleted()

	switchTo(t, k, s, testkit.AgentName)

	require.Equal(t, chosen+" #pear", s.Prompt("back").RequireCompleted())
	require.Empty(t, calls(k.Agent, testkit.LoadSession))
}

func quota() testkit.Step { return fail(fault.UsageLimit, "usage limit reached") }

// withFallbacks has a session whose profile falls back to the agent "second", then to the profile "careful" on a third.
func withFallbacks(t *testing.T, mode string) (k *testkit.Kit, s *testkit.Session, second, third *testkit.Agent) {
	second, third = testkit.NewAgent(t), testkit.NewAgent(t)
	k = testkit.New(t, withAgent("second", second), withAgent("third", third),
		withProfile("main", agentruntime.Profile{Agent: testkit.AgentName, Fallback: []string{"second", "careful"}}),
		withProfile("careful", agentruntime.Profile{Agent: "third", Mode: "plan", Fallback: []string{"main"}}))
	return k, afterOneTurn(k, agentruntime.SessionOptions{Profile: "main", Mode: mode}), second, third
}

func TestAUsageLimitMovesTheRunToTheNextFallback(t *testing.T) {
	k, s, second, third := withFallbacks(t, "")
	k.Agent.Next(testkit.Prompt, testkit.Say("You are out of quota."), quota())

	require.Equal(t, defaults+" #apple #pear", s.Prompt("about #pear").RequireCompleted())

	only(t, s, &messages.AgentSwitched{Agent: "second", Reason: usageLimit})
	transfer := only(t, s, &messages.TransferRecorded{Reason: usageLimit, FromAgent: testkit.AgentName, ToAgent: "second"})
	require.Contains(t, transfer.GetTransferRecorded().GetDetail(), "usage limit reached")
	require.Equal(t, [][]string{{handoffText(t, s), "about #pear"}}, prompts(second))
	require.NotContains(t, handoffText(t, s), "pear")
	require.Empty(t, calls(third))
	require.Equal(t, "second", s.Info().GetAgent())
}

func TestEachFallbackIsTriedOncePerRun(t *testing.T) {
	k, s, second, third := withFallbacks(t, "")
	agents := []*testkit.Agent{k.Agent, second, third}
	for _, agent := range agents {
		agent.Next(testkit.Prompt, quota())
	}

	s.Prompt("hello").RequireFailed(fault.UsageLimit)

	for _, agent := range agents {
		require.Len(t, prompts(agent), 1)
	}
}

func TestAFallbackThatCannotBeRestoredGetsNoPrompt(t *testing.T) {
	k, s, second, third := withFallbacks(t, "")
	k.Agent.Next(testkit.Prompt, quota())
	second.Next(testkit.Start, testkit.Fail(errors.New("not installed")))
	third.Next(testkit.SetOf("mode"), testkit.Pretend())

	result, err := s.Run(s.Prompt("hello").ID()).Wait(k.Context())

	require.Error(t, err)
	require.Equal(t, messages.RunStatus_RUN_STATUS_FAILED, result.Status)
	require.Equal(t, []string{"Set mode=plan"}, calls(third, testkit.Set, testkit.Prompt))
	require.Equal(t, testkit.AgentName, s.Info().GetAgent())
	requireNoMove(s)
}

func TestAChosenModeFallsBackOnlyToAProfileThatNamesOne(t *testing.T) {
	k, s, second, _ := withFallbacks(t, "plan")
	k.Agent.Next(testkit.Prompt, quota())

	require.Equal(t, "model=small mode=plan effort=low verbose=off #apple", s.Prompt("hello").RequireCompleted())

	require.Empty(t, calls(second))
	require.Equal(t, "careful", s.Info().GetProfile())
}

func TestAfterAnAcceptedPromptTheNextRunMakesTheMove(t *testing.T) {
	k, s, second, _ := withFallbacks(t, "")
	k.Agent.Next(testkit.Prompt, testkit.CallTool("execute", "git push"), quota())
	s.Prompt("push it").RequireFailed(fault.UsageLimit)
	require.Empty(t, calls(second))

	s.Prompt("go on").RequireCompleted()

	only(t, s, &messages.TransferRecorded{Reason: usageLimit})
	require.Len(t, prompts(k.Agent), 1)
	require.Equal(t, [][]string{{handoffText(t, s), "go on"}}, prompts(second))
	requireInOrder(t, handoffText(t, s), "push it", "git push")
}

func TestAMoveThatTheLastRunLeftTriesEachFallbackOnce(t *testing.T) {
	k, s, second, third := withFallbacks(t, "")
	k.Agent.Next(testkit.Prompt, testkit.CallTool("execute", "git push"), quota())
	s.Prompt("push it").RequireFailed(fault.UsageLimit)
	second.Next(testkit.Prompt, quota())
	third.Next(testkit.Prompt, quota())

	s.Prompt("go on").RequireFailed(fault.UsageLimit)

	require.Len(t, prompts(second), 1)
	require.Len(t, prompts(third), 1)
}
