package agentruntime_test

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestRunsTakeTurnsInOrder(t *testing.T) {
	k := testkit.New(t)
	s, first, turn := busySession(k)
	second, third := s.Prompt("second"), s.Prompt("third")

	var statuses []string
	for _, run := range s.Info().GetRuns() {
		statuses = append(statuses, run.GetStatus().String())
	}
	require.Equal(t, []string{"RUN_STATUS_RUNNING", "RUN_STATUS_QUEUED", "RUN_STATUS_QUEUED"}, statuses)
	require.Len(t, prompts(k.Agent), 1)

	turn.Release()
	third.RequireCompleted()
	for _, run := range []*testkit.Run{first, second, third} {
		require.Equal(t, run.ID(), s.Expect(&messages.RunStarted{}).GetRun())
		require.Equal(t, run.ID(), s.Expect(&messages.PromptSent{Messages: []uint64{run.ID()}}, &messages.PromptAccepted{}, &messages.RunEnded{}).GetRun())
	}
	require.Equal(t, [][]string{{"work on #pear"}, {"second"}, {"third"}}, prompts(k.Agent))
	require.Empty(t, s.Info().GetRuns())
}

func TestTheSameKeyGivesTheSameRun(t *testing.T) {
	k := testkit.New(t)
	s, key := liveSession(k), agentruntime.Key("k1")
	turn := k.Agent.Hold(testkit.Prompt)
	run := s.Prompt("hello", key)
	turn.Reached()
	require.Equal(t, run.ID(), s.Prompt("hello", key).ID())
	turn.Release()
	reply := run.RequireCompleted()
	k.Crash()

	again := s.Prompt("hello", key)

	require.Equal(t, run.ID(), again.ID())
	require.Equal(t, reply, again.RequireCompleted())
	_, err := s.Session.Prompt(k.Context(), agentruntime.Text("other"), key)
	requireCode(t, err, fault.Conflict)
	require.Len(t, prompts(k.Agent), 1)
	require.Equal(t, defaults, k.NewSession(agentruntime.SessionOptions{}).Prompt("other", key).RequireCompleted(), "a key belongs to its session")
}

func TestOneKeySentManyTimesAtOnceIsOneRun(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	ids := make([]uint64, 16)
	var senders sync.WaitGroup
	for i := range ids {
		senders.Go(func() {
			if run, err := s.Session.Prompt(t.Context(), agentruntime.Text("hello"), agentruntime.Key("k1")); assert.NoError(t, err) {
				ids[i] = run.ID()
			}
		})
	}
	senders.Wait()

	require.Equal(t, []uint64{only(t, s, &messages.UserMessage{}).GetSeq()}, slices.Compact(ids))
}

func TestARunEndsWithTheAgentsStopReason(t *testing.T) {
	for reason, status := range map[string]messages.RunStatus{
		"end_turn":   messages.RunStatus_RUN_STATUS_COMPLETED,
		"max_tokens": messages.RunStatus_RUN_STATUS_COMPLETED,
		"refusal":    messages.RunStatus_RUN_STATUS_COMPLETED,
		"cancelled":  messages.RunStatus_RUN_STATUS_INTERRUPTED,
	} {
		t.Run(reason, func(t *testing.T) {
			k := testkit.New(t)
			s, tokens := liveSession(k), &messages.TokenCounts{Input: 7, Output: 3}
			k.Agent.Next(testkit.Prompt, testkit.Say("so far"), testkit.EndTurn(driver.Turn{StopReason: reason, Tokens: tokens}))

			result, err := s.Run(s.Prompt("hello").ID()).Wait(k.Context())

			require.EqualValues(t, 7, result.Spend.GetTokens().GetInput())
			require.Equal(t, agentruntime.Result{Status: status, Reply: "so far", Final: "so far", StopReason: reason, Spend: result.Spend}, result)
			require.Equal(t, reason == "cancelled", err != nil, "%v", err)
			require.Equal(t, reason == "cancelled", len(s.Stored(&messages.PromptAccepted{})) == 0)
			only(t, s, &messages.RunEnded{Tokens: tokens})
		})
	}
}

func TestAnAgentThatDiesMidTurnFailsOnlyThatRun(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	turn := k.Agent.Hold(testkit.Prompt, testkit.Say("last words"), testkit.Die("exit status 137: out of memory"))
	run, next := s.Prompt("work"), s.Prompt("next")
	turn.Release()

	require.ErrorContains(t, run.RequireFailed(fault.AgentExited).Cause(), "exit status 137: out of memory")

	s.Expect(&messages.AgentMessage{Text: "last words"}, failedWith(fault.AgentExited), &messages.RunEnded{})
	require.Equal(t, chosen+" #apple", next.RequireCompleted())
	require.Equal(t, [][]string{{"work"}, {"next"}}, prompts(k.Agent))
}

func TestAnAgentThatDiesWhileIdleIsResumed(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	k.Agent.Act(s.ID(), testkit.Die("signal: killed"))

	s.Expect(failedWith(fault.AgentExited))
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	requireNoMove(s)
}

func TestOtherErrorsNeverSendAMessageAgain(t *testing.T) {
	for _, code := range []messages.FailureCode{fault.AgentError, fault.AgentUnavailable, fault.LoginNeeded, fault.UsageLimit} {
		t.Run(code.Error(), func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			k.Agent.Next(testkit.Prompt, fail(code, "the agent's own words"))

			require.ErrorContains(t, s.Prompt("work").RequireFailed(code).Cause(), "the agent's own words")

			require.Equal(t, chosen+" #apple", s.Prompt("next").RequireCompleted())
			require.Equal(t, [][]string{{"work"}, {"next"}}, prompts(k.Agent))
			requireNoMove(s)
		})
	}
}

func TestAnAcceptedMessageIsNotSentAgainAfterAFullWindow(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.CallTool("execute", "git push"), tooLong())

	s.Prompt("push it").RequireFailed(fault.ContextExhausted)

	require.Equal(t, []string{"Prompt native-1"}, calls(k.Agent, testkit.NewSession, testkit.Prompt))
	requireNoMove(s)
}

func TestSilenceGivesANoticeAndTheRunGoesOn(t *testing.T) {
	k := testkit.New(t)
	s, run, turn := busySession(k)
	k.Clock.WaitTimer(2 * time.Minute)

	k.Clock.Advance(2 * time.Minute)
	notice := s.Expect(&messages.RunStalled{Silence: durationpb.New(2 * time.Minute)})
	require.Equal(t, run.ID(), notice.GetRun())

	k.Clock.Advance(24 * time.Hour)
	turn.Release()
	run.RequireCompleted()
}

func TestAnAgentThatKeepsTalkingIsNotStalled(t *testing.T) {
	k := testkit.New(t)
	s, run, turn := busySession(k)
	k.Clock.WaitTimer(2 * time.Minute)

	for i := range 4 {
		k.Clock.Advance(time.Minute)
		k.Agent.Act(s.ID(), testkit.Say(strconv.Itoa(i)))
		s.Expect(&messages.AgentMessage{Text: strconv.Itoa(i)})
	}

	turn.Release()
	run.RequireCompleted()
	s.RequireNo(&messages.RunStalled{})
}

func TestAStartThatTakesAMinuteFails(t *testing.T) {
	for _, moment := range []testkit.Method{testkit.Start, testkit.NewSession, testkit.Set} {
		t.Run(string(moment), func(t *testing.T) {
			k := testkit.New(t)
			hung := k.Agent.Hold(moment)
			wait := k.Go(func(ctx context.Context) error {
				_, err := k.Runtime.NewSession(ctx, agentruntime.SessionOptions{Agent: testkit.AgentName, Model: "large"})
				return err
			})
			hung.Reached()

			k.Clock.WaitTimer(time.Minute)
			k.Clock.Advance(time.Minute)

			requireCode(t, wait(), fault.TimedOut)
			require.Zero(t, k.Agent.Live())
			require.Empty(t, collect(t, k.Runtime.List(k.Context(), nil)))
		})
	}
}

func TestCancellingAContextOnlyStopsTheWaiting(t *testing.T) {
	k := testkit.New(t)
	s, turn := liveSession(k), k.Agent.Hold(testkit.Prompt)
	ctx, cancel := context.WithCancel(k.Context())
	run, err := s.Session.Prompt(ctx, agentruntime.Text("hello"))
	require.NoError(t, err)
	turn.Reached()

	cancel()
	_, err = run.Wait(ctx)
	require.ErrorIs(t, err, context.Canceled)

	turn.Release()
	result, err := run.Wait(k.Context())
	require.NoError(t, err)
	require.Equal(t, chosen+" #apple", result.Reply)
}
