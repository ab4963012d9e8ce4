package agentruntime_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func aNotice() *messages.OtherUpdate { return &messages.OtherUpdate{Kind: "notice"} }

func onlyNotice(t *testing.T, s *testkit.Session) string {
	t.Helper()
	return only(t, s, aNotice()).GetOtherUpdate().GetNotice().GetText()
}

func TestAnEmptyTurnCompletesWithANoticeAndIsNotAccepted(t *testing.T) {
	for name, step := range map[string]testkit.Step{
		"nothing":     testkit.Ignore(),
		"white space": testkit.Say(" \n"),
		"a thought":   testkit.Send(&messages.Event{Payload: &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{Text: "hm"}}}),
		"its usage":   testkit.Send(&messages.Usage{Used: 10}),
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			k.Agent.Next(testkit.Prompt, step)

			run := s.Prompt("hello")

			run.RequireCompleted()
			require.Contains(t, onlyNotice(t, s), "no text and no tool call")
			require.Equal(t, run.ID(), only(t, s, aNotice()).GetRun())
			s.RequireNo(&messages.PromptAccepted{})
		})
	}
}

func TestAHandoffThatAnEmptyTurnCarriedStaysOwed(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()
	k.Agent.Next(testkit.Prompt, testkit.Ignore())
	require.Empty(t, s.Prompt("and #pear").RequireCompleted())
	k.Crash()

	require.Equal(t, chosen+" #apple #pear", s.Prompt("go on").RequireCompleted())
}

func TestATurnWithOnlyAToolCallOrForACommandIsNotEmpty(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, offerCompact(), testkit.CallTool("edit", "main.go"), testkit.EndTool("main.go"))
	k.Agent.Next(testkit.Prompt, testkit.Ignore())

	s.Prompt("edit it").RequireCompleted()
	s.Prompt("/compact").RequireCompleted()

	require.Len(t, s.Stored(&messages.PromptAccepted{}), 2)
	s.RequireNo(aNotice())
}

func TestAHandoffInARefusedTurnIsHandedOverAgain(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()
	k.Agent.Next(testkit.Prompt, testkit.Ignore(), testkit.Say("I cannot."), testkit.EndTurn(driver.Turn{StopReason: "refusal"}))
	s.Prompt("do harm").RequireCompleted()

	require.Contains(t, s.Prompt("go on").RequireCompleted(), "#apple")
}
