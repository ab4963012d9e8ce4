package agentruntime_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func tooLong() testkit.Step { return fail(fault.ContextExhausted, "prompt is too long") }

// recoverBy makes the agent forget, and returns the handoff that the next message carries.
func recoverBy(t *testing.T, k *testkit.Kit, s *testkit.Session) *messages.HandoffRecorded {
	t.Helper()
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetSessions()
	mark(k, s)
	s.Prompt("go on").RequireCompleted()
	return only(t, s, &messages.HandoffRecorded{}).GetHandoffRecorded()
}

func TestAHandoffShowsMessagesAndToolCallsInOrderButNoReasoning(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	thought := &messages.Event{Payload: &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{Text: "a private thought"}}}
	k.Agent.Next(testkit.Prompt, testkit.Send(thought), testkit.Say("Let me look."), testkit.CallTool("execute", "go test"), testkit.Say("It is a typo."))
	s.Prompt("why is CI red?").RequireCompleted()

	handoff := recoverBy(t, k, s)

	requireInOrder(t, handoff.GetText(), "remember #apple", chosen, "why is CI red?", "Let me look.", "go test", "It is a typo.")
	require.NotContains(t, handoff.GetText(), "a private thought")
	require.EqualValues(t, 6, handoff.GetItems())
	require.Zero(t, handoff.GetOmitted())
	require.Equal(t, []string{"remember #apple", "why is CI red?", "go on"}, userMessages(t, s))
}

func TestAHandoffKeepsTheFirstAndTheNewestWithinItsBudget(t *testing.T) {
	for name, c := range map[string]struct {
		limits agentruntime.Limits
		window uint64
		budget int
	}{
		"the cap":             {budget: 64_000},
		"a configured cap":    {limits: agentruntime.Limits{HandoffBytes: 20_000}, budget: 20_000},
		"a configured window": {limits: agentruntime.Limits{Window: 24_000}, budget: 3 * (24_000 - 16_000)},
		"the agent's window":  {window: 26_000, budget: 3 * (26_000 - 16_000)},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t, withLimits(c.limits))
			s := liveSession(k)
			const turns, size = 20, 4000
			for i := range turns {
				k.Agent.Next(testkit.Prompt, testkit.Send(&messages.Usage{Used: 1, Window: c.window}), testkit.Say(fmt.Sprintf("reply %d.", i)))
				s.Prompt(fmt.Sprintf("message %d. %s", i, strings.Repeat("x", size))).RequireCompleted()
			}

			handoff := recoverBy(t, k, s)

			require.LessOrEqual(t, len(handoff.GetText()), c.budget)
			require.Greater(t, len(handoff.GetText()), c.budget-2*size)
			requireInOrder(t, handoff.GetText(), "history_read", "remember #apple", "message 18.", "reply 18.", "message 19.", "reply 19.")
			require.NotContains(t, handoff.GetText(), "message 0.")
			require.EqualValues(t, 2*(turns+1), handoff.GetItems()+handoff.GetOmitted())
			require.Contains(t, handoff.GetText(), strconv.FormatUint(handoff.GetOmitted(), 10))
		})
	}
}

func TestAFullWindowSendsTheMessageAgainAndHidesTheErrorText(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.Say("API Error: prompt is too long"), tooLong())

	require.Equal(t, chosen+" #apple #pear", s.Prompt("about #pear").RequireCompleted())

	require.Equal(t, []string{"Prompt native-1", "Prompt native-2"}, calls(k.Agent, testkit.Prompt))
	require.Len(t, s.Stored(&messages.AttemptStarted{}), 2)
	only(t, s, &messages.UserMessage{})
	require.NotContains(t, handoffText(t, s), "API Error")
	require.Equal(t, 1, strings.Count(recoverBy(t, k, s).GetText(), "about #pear"), "a message sent twice is one item")
}

func TestOneRunReplacesAtMostOnce(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		k.Agent.Next(testkit.Prompt, tooLong())

		r.Prompt("go on").RequireFailed(fault.ContextExhausted)

		require.Len(t, calls(k.Agent, testkit.NewSession), 1)
		require.Len(t, prompts(k.Agent), r.refusals+1)
		only(t, r.Session, &messages.TransferRecorded{})
	})
}

func TestAMessageTooLargeForAnEmptyWindowReplacesNothing(t *testing.T) {
	t.Run("by its size", func(t *testing.T) {
		k := testkit.New(t, withLimits(agentruntime.Limits{Window: 20_000}))
		s := liveSession(k)
		k.Agent.Next(testkit.Prompt, tooLong())

		s.Prompt(strings.Repeat("x", 3*20_001)).RequireFailed(fault.ContextExhausted)

		require.Empty(t, calls(k.Agent, testkit.NewSession))
		require.Equal(t, "native-1", s.Info().GetNativeId())
		requireNoMove(s)
	})
	t.Run("as the first prompt", func(t *testing.T) {
		k := testkit.New(t)
		s := k.NewSession(chosenOptions())
		k.Agent.Mark()
		k.Agent.Next(testkit.Prompt, tooLong())

		s.Prompt("hello").RequireFailed(fault.ContextExhausted)

		require.Equal(t, []string{"Prompt native-1"}, calls(k.Agent))
		requireNoMove(s)
	})
}

func TestAHandoffThatDoesNotFitReplacesTheNativeSession(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.Send(&messages.Usage{Used: 99_000, Window: 100_000}), testkit.Say("noted"))
	s.Prompt("remember #pear").RequireCompleted()
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetTurns(1)
	mark(k, s)

	require.Equal(t, chosen+" #apple #pear", s.Prompt("go on").RequireCompleted())

	only(t, s, &messages.TransferRecorded{Reason: contextExhausted, FromNativeId: "native-1"})
	require.Equal(t, []string{"Prompt native-2"}, calls(k.Agent, testkit.Prompt))
}
