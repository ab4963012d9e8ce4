package agentruntime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// quietTime is the silence after which work outside a turn is over.
const quietTime = 5 * time.Second

// withOpenCall has ended a turn and left the call "make" open.
func withOpenCall(k *testkit.Kit) *testkit.Session {
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.CallTool("execute", "make"), testkit.Say("It is running."))
	s.Prompt("build it").RequireCompleted()
	s.Expect(&messages.BackgroundWork{Active: true})
	return s
}

func requireEndedAndResumable(t *testing.T, k *testkit.Kit, s *testkit.Session) {
	t.Helper()
	require.Zero(t, k.Agent.Live())
	require.False(t, s.Info().GetBackgroundWork())
	require.Contains(t, s.Prompt("go on").RequireCompleted(), chosen+" #apple")
	requireNoMove(s)
}

func TestStopEndsAnAgentWhoseToolCallIsOpen(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Hold(testkit.Prompt, testkit.CallTool("execute", "make"), testkit.Pause())
	run := s.Prompt("build it")
	s.Expect(&messages.ToolCall{})

	s.Stop()

	requireEndedAndResumable(t, k, s)
	run.RequireInterrupted()
}

func TestStopSparesAnAgentWhoseCallsHaveEnded(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.CallTool("execute", "make"), testkit.EndTool("make"), testkit.CallTool("edit", "a.go"), testkit.Ask("edit", "a.go"))
	s.Prompt("build it")
	s.Expect(&messages.PermissionRequested{})

	s.Stop()
	s.Stop()

	require.Equal(t, 1, k.Agent.Live())
}

func TestStopEndsAnAgentThatWorksOutsideATurn(t *testing.T) {
	for name, step := range map[string]testkit.Step{
		"a call":     testkit.CallTool("execute", "make"),
		"a request":  testkit.NoWait(testkit.Ask("edit", "main.go")),
		"a question": testkit.NoWait(testkit.Question(whichColour())),
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			k.Agent.Act(s.ID(), step)
			s.Expect(&messages.BackgroundWork{Active: true})
			require.True(t, s.Info().GetBackgroundWork())

			s.Stop()

			require.Empty(t, s.Info().GetRequests())
			requireEndedAndResumable(t, k, s)
		})
	}
}

func TestStopEndsAnAgentThatSpokeOutsideATurnAndHasHadNoPromptSince(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Act(s.ID(), testkit.Say("I go on."))
	s.Expect(&messages.AgentMessage{})
	k.Agent.Next(testkit.Prompt, testkit.Fail(driver.ErrNotSent))
	s.Prompt("hello").RequireFailed(messages.FailureCode_FAILURE_CODE_AGENT_ERROR)

	s.Stop()

	requireEndedAndResumable(t, k, s)
}

func TestStopEndsACallThatAResetLeftBehind(t *testing.T) {
	k := testkit.New(t)
	s := withOpenCall(k)
	require.NoError(t, s.Reset(k.Context()))

	s.Stop()

	require.Zero(t, k.Agent.Live())
}

func TestWorkOutsideATurnIsShownUntilItFallsSilent(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	k.Agent.Act(s.ID(), testkit.NoWait(testkit.Ask("edit", "main.go")))
	require.Zero(t, s.Expect(&messages.PermissionRequested{}).GetRun())
	s.Expect(&messages.BackgroundWork{Active: true})
	require.NoError(t, s.Permit(k.Context(), 0, false))
	require.Zero(t, s.Expect(&messages.AgentMessage{Text: "[reject_once]"}).GetRun())

	k.Clock.SkipWaits(quietTime)
	k.Agent.Act(s.ID(), testkit.Say("Done."))
	require.False(t, s.Expect(&messages.BackgroundWork{}).GetBackgroundWork().GetActive())
	require.Equal(t, 1, k.Agent.Live())
}

func TestAnOpenCallPutsOffParkingUpToTheLimit(t *testing.T) {
	const limit = 3 * time.Hour
	k := testkit.New(t, withLimits(agentruntime.Limits{BackgroundWork: limit}))
	s := withOpenCall(k)
	k.Clock.WaitTimer(limit)

	k.Clock.Advance(limit - time.Second)
	require.True(t, s.Info().GetBackgroundWork())
	k.Clock.Advance(time.Second)

	s.Expect(&messages.ExecutionStopped{})
	require.False(t, s.Info().GetBackgroundWork())
}

func TestAnAgentWithAnOpenCallIsNotParkedToMakeRoom(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{Processes: 1}))
	other, s := k.SessionWithHistory(), liveSession(k)
	turn := k.Agent.Hold(testkit.Prompt, testkit.CallTool("execute", "make"), testkit.Pause())
	s.Prompt("build it")
	turn.Reached()
	run := other.Prompt("my turn")
	other.Expect(waiting())

	turn.Release()
	s.Expect(&messages.BackgroundWork{Active: true})
	k.Clock.WaitTimer(time.Hour)
	s.RequireNo(&messages.ExecutionStopped{})
	k.Clock.SkipWaits(quietTime)
	k.Agent.Act(s.ID(), testkit.EndTool("make"))

	run.RequireCompleted()
}
