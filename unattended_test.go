package agentruntime_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestARunGoesOnUntilItsCommandSucceeds(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	k.Agent.Next(testkit.PromptWith("it is 42"), testkit.WriteFile("fixed", ""), testkit.Say("fixed"))

	s.Prompt("fix it", agentruntime.Until("echo it is $((6 * 7)); test -e fixed")).RequireCompleted()
	require.Len(t, s.Stored(&messages.CheckEnded{}), 2)

	mark(k, s)
	s.Prompt("try", agentruntime.Until("false"), agentruntime.MaxTurns(2)).RequireFailed(agentruntime.ErrCheckFailed)
	require.Len(t, k.Agent.Calls(testkit.Prompt), 2)
}

func TestACrashInACheckRunsItAgainAndNotTheTurn(t *testing.T) {
	t.Parallel()
	var checks atomic.Int32
	began := make(chan struct{})
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Checks = map[string]agentruntime.Check{"green": {Func: func(ctx context.Context, _ agentruntime.Call) error {
			if checks.Add(1) == 1 {
				close(began)
				<-ctx.Done()
			}
			return ctx.Err()
		}}}
	})
	run := k.NewSession(agentruntime.SessionOptions{}).Prompt("fix it", agentruntime.UntilCheck("green"))
	<-began

	k.Crash()

	run.RequireCompleted()
	require.EqualValues(t, 2, checks.Load())
	require.Len(t, k.Agent.Calls(testkit.Prompt), 1)
}

func TestAResultIsDecodedIntoTheTypeThatGaveItsSchema(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	k.Agent.Next(testkit.Prompt, testkit.Say(`{"id": "one"}`))
	k.Agent.Next(testkit.PromptWith(`want "integer"`), testkit.Say("```json\n{\"id\": 9007199254740993}\n```"))

	result, err := s.Run(s.Prompt("which?", agentruntime.SchemaFor[ticket]()).ID()).Wait(k.Context())

	require.NoError(t, err)
	var got ticket
	require.NoError(t, result.Decode(&got))
	require.Equal(t, ticket{1<<53 + 1}, got)
	s.Prompt("again", agentruntime.SchemaFor[ticket]()).RequireFailed(agentruntime.ErrSchema)
	require.Len(t, k.Agent.Calls(testkit.Prompt), 2+3)
}

func TestABadOptionIsRefusedBeforeAnyPrompt(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	for _, option := range []agentruntime.Input{
		agentruntime.Schema(""), agentruntime.SchemaFor[chan int](), agentruntime.Until(" "),
		agentruntime.UntilCheck("true"), agentruntime.MaxTurns(0), agentruntime.MaxTurns(3),
	} {
		_, err := s.Session.Prompt(k.Context(), agentruntime.Text("go"), option)
		require.ErrorIs(t, err, agentruntime.ErrInvalid)
	}
	s.RequireNo(&messages.UserMessage{})
}

func TestARunThatCarriesOnOutlivesItsAgentAndItsHost(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	k.Agent.Next(testkit.Prompt, testkit.Say("one"), testkit.Die("killed"))
	turn := k.Agent.Hold(testkit.Prompt, testkit.Say("two"), testkit.Pause())
	run := s.Prompt("work", agentruntime.CarryOn())
	turn.Reached()
	s.Expect(&messages.AgentMessage{Text: "two"})

	k.Crash()

	run.RequireCompleted()
	require.Len(t, k.Agent.Calls(testkit.Prompt), 3)
	require.Equal(t, []string{"work"}, userMessages(t, s))
}

func withHelper(c *agentruntime.Config) {
	c.Profiles["lead"] = agentruntime.Profile{Agent: testkit.AgentName, Delegates: []string{"helper"}}
	c.Profiles["helper"] = agentruntime.Profile{Agent: testkit.AgentName}
}

func TestAChildsAnswerReachesItsParentOnceUnderACapOfOne(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withHelper, withLimits(agentruntime.Limits{Processes: 1}))
	s := k.NewSession(agentruntime.SessionOptions{Profile: "lead"})
	k.Agent.Next(testkit.PromptWith("lead it"), testkit.UseTool("delegate", map[string]any{"profile": "helper", "task": "count them"}))
	k.Agent.Next(testkit.PromptWith("count them"), testkit.Say("seven walruses"))

	require.Contains(t, s.Prompt("lead it").RequireCompleted(), "later message")

	told := k.Agent.Calls(testkit.PromptWith("seven walruses"))
	require.Len(t, told, 1)
	require.Equal(t, s.ID(), told[0].Spec.Session)
	require.NotContains(t, k.Agent.Calls(testkit.Start)[1].Spec.MCPServers[0].TrustedTools, "delegate")
}

func TestAnAgentCanLookAtAndCancelAChildOfItsOwnProfilesOnly(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withHelper)
	s := k.NewSession(agentruntime.SessionOptions{Profile: "lead"})
	working := k.Agent.Hold(testkit.PromptWith("count them"))
	turn := k.Agent.Hold(testkit.PromptWith("lead it"),
		testkit.UseTool("delegate", map[string]any{"profile": "lead", "task": "no"}),
		testkit.UseTool("delegate", map[string]any{"profile": "helper", "task": "count them"}), testkit.Pause())
	run := s.Prompt("lead it")
	turn.Reached()
	working.Reached()

	k.Agent.Act(s.ID(), testkit.UseTool("child_status", nil), testkit.UseTool("child_cancel", map[string]any{"child": s.Child(1).Name()}))
	working.Cancelled()
	turn.Release()

	reply := run.RequireCompleted()
	requireInOrder(t, reply, "the arguments do not fit", `"profile":"helper","state":"at work"`, "told to stop")
	require.Equal(t, 1, strings.Count(reply, "has the task"))
}
