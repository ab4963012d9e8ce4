package agentruntime_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// withTeam has the profile "team", whose agent may delegate to its like.
func withTeam(c *agentruntime.Config) {
	c.Profiles["team"] = agentruntime.Profile{Agent: testkit.AgentName, Delegates: []string{"team"}}
}

func delegates(profile, task string) testkit.Step {
	return testkit.UseTool("delegate", map[string]any{"profile": profile, "task": task})
}

// generations returns a session, its child and its grandchild. The first two wait, and the last is held in these steps.
func generations(k *testkit.Kit, options agentruntime.SessionOptions, steps ...testkit.Step) (run *testkit.Run, line []*testkit.Session, held *testkit.Hold) {
	options.Profile = "team"
	s := k.NewSession(options)
	k.Agent.Next(testkit.PromptWith("top task"), delegates("team", "middle task"))
	k.Agent.Next(testkit.PromptWith("middle task"), delegates("team", "bottom task"))
	held = k.Agent.Hold(testkit.PromptWith("bottom task"), steps...)
	run = s.Prompt("top task")
	child := s.Child(1)
	line = []*testkit.Session{s, child, child.Child(1)}
	held.Reached()
	s.Expect(&messages.RunWaiting{})
	child.Expect(&messages.RunWaiting{})
	return run, line, held
}

func TestThreeGenerationsFinishUnderACapOfOneAndThereIsNoFourth(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withTeam, withLimits(agentruntime.Limits{Processes: 1}))
	k.Agent.Next(testkit.PromptWith("[error: delegation is at its limit of 2 levels"), testkit.Say("from the middle"))
	k.Agent.Next(testkit.PromptWith("from the middle"), testkit.Say("from the top"))
	run, line, held := generations(k, agentruntime.SessionOptions{}, testkit.Pause(), delegates("team", "deeper still"))
	require.Equal(t, 1, k.Agent.Live())

	held.Release()

	require.True(t, strings.HasSuffix(run.RequireCompleted(), "from the top"))
	require.Len(t, prompts(k.Agent), 5)
	require.Equal(t, 1, promptsWith(k.Agent, "bottom task"))
	line[2].RequireNo(&messages.ChildStarted{})
}

func TestChildrenAtWorkAreLimitedAndEachIsReportedOnce(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withTeam, withLimits(agentruntime.Limits{Children: 2}))
	s := k.NewSession(agentruntime.SessionOptions{Profile: "team"})
	turn := k.Agent.Hold(testkit.PromptWith("lead it"),
		delegates("team", "task one"), delegates("team", "task two"), delegates("team", "task three"), testkit.Pause(), delegates("team", "task four"))
	one := k.Agent.Hold(testkit.PromptWith("task one"), testkit.Say("walrus"))
	two := k.Agent.Hold(testkit.PromptWith("task two"), testkit.Die("narwhal"))
	k.Agent.Next(testkit.PromptWith("task four"), testkit.Say("beluga"))
	run := s.Prompt("lead it")
	turn.Reached()

	one.Release()
	two.Release()
	s.Expect(&messages.ChildEnded{}, &messages.ChildEnded{})
	turn.Release()

	require.Contains(t, run.RequireCompleted(), "2 children are at work")
	require.Len(t, s.Info().GetChildren(), 3)
	for _, result := range []string{"walrus", "narwhal", "beluga"} {
		require.Len(t, k.Agent.Calls(testkit.PromptWith(result)), 1, result)
	}
}

func TestAChildsResultOutlivesACrashAtEachStepOfItsWay(t *testing.T) {
	t.Parallel()
	for name, commit := range map[string]*messages.Event{
		"its end":  {Payload: &messages.Event_ChildEnded{ChildEnded: &messages.ChildEnded{}}},
		"its note": {Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Origin: messages.Origin_ORIGIN_CHILD}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := testkit.New(t, withTeam)
			s := k.NewSession(agentruntime.SessionOptions{Profile: "team"})
			k.Agent.Next(testkit.PromptWith("lead it"), delegates("team", "count them"))
			working := k.Agent.Hold(testkit.PromptWith("count them"), testkit.Say("seven walruses"))
			run := s.Prompt("lead it")
			s.Expect(&messages.RunWaiting{})
			storing := k.Store.Hold(commit)
			working.Release()
			storing.Reached()

			k.Crash()

			run.RequireCompleted()
			require.Len(t, prompts(k.Agent), 3)
			require.Contains(t, lastBlock(t, k.Agent), "seven walruses")
		})
	}
}

func TestAChildCarriesOnOnlyIfItsParentDoes(t *testing.T) {
	t.Parallel()
	for told, options := range map[string][]agentruntime.Input{"has completed": {agentruntime.CarryOn()}, "has not completed": nil} {
		t.Run(told, func(t *testing.T) {
			t.Parallel()
			k := testkit.New(t, withTeam)
			s := k.NewSession(agentruntime.SessionOptions{Profile: "team"})
			k.Agent.Next(testkit.PromptWith("lead it"), delegates("team", "count them"))
			k.Agent.Next(testkit.PromptWith("count them"), begins(testkit.Die("killed"))...)

			s.Prompt("lead it", options...).RequireCompleted()

			require.Contains(t, lastBlock(t, k.Agent), told)
		})
	}
}

func TestAGrandchildsSpendCountsAgainstTheBudgetAtTheTop(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withTeam)
	run, line, held := generations(k, agentruntime.SessionOptions{BudgetCost: 1}, testkit.Spend(10, 1, 0.25), testkit.Pause())
	line[0].Expect(&messages.ChildProgressed{})
	k.Agent.Act(line[2].ID(), testkit.Spend(10, 1, 1))

	run.RequireFailed(agentruntime.ErrBudget)

	held.Cancelled()
	line[0].Expect(&messages.ChildEnded{})
	require.InDelta(t, 1.25, line[0].Info().GetSpend().GetCost(), 1e-9)
	require.EqualValues(t, 10, line[0].Info().GetSpend().GetTokens().GetInput())
}

func TestAGrandchildsRequestsCanBeAnsweredAtTheTopOrAtHome(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withTeam)
	run, line, held := generations(k, agentruntime.SessionOptions{Questions: true},
		testkit.Pause(), testkit.AskToRun("make"), testkit.Question(whichColour()), testkit.AskToRun("make clean"))
	top, bottom := line[0], line[2]
	asked := func(command string) *messages.PermissionRequested {
		return top.Expect(&messages.PermissionRequested{ToolCall: &messages.ToolCall{Command: command}}).GetPermissionRequested()
	}
	held.Release()

	require.Equal(t, bottom.Name(), asked("make").GetChild().GetName())
	require.NoError(t, top.Permit(k.Context(), 0, true))
	top.Expect(&messages.QuestionAsked{})
	require.NoError(t, top.Answer(k.Context(), 0, map[string]any{"colour": "teal"}))
	last := asked("make clean")
	require.NoError(t, bottom.Permit(k.Context(), 0, false))

	run.RequireCompleted()
	only(t, top, &messages.PermissionResolved{Id: last.GetId()})
	result, err := bottom.Wait(k.Context())
	require.NoError(t, err)
	requireInOrder(t, result.Reply, "[allow_once]", "[colour=teal]", "[reject_once]")
}

func TestAChildMayDoNoMoreThanItsParent(t *testing.T) {
	t.Parallel()
	k := testkit.New(t,
		withProfile("lead", agentruntime.Profile{Agent: testkit.AgentName, Delegates: []string{"bold"}}),
		withProfile("bold", agentruntime.Profile{
			Agent: testkit.AgentName, Mode: "auto", Permissions: agentruntime.PolicyAllow, Allow: []string{"make", "make install"}, Deny: []string{"make docs"},
		}))
	k.Agent.Offer(neverAsks)
	s := k.NewSession(agentruntime.SessionOptions{
		Profile: "lead", Permissions: agentruntime.PolicyReads, Allow: []string{"make", "make docs"}, Deny: []string{"make clean"},
	})
	k.Agent.Next(testkit.PromptWith("lead it"), delegates("bold", "build it"))
	working := k.Agent.Hold(testkit.PromptWith("build it"),
		testkit.AskToRun("make"), testkit.AskToRun("make install"), testkit.AskToRun("make docs"), testkit.Pause(), testkit.AskToRun("make"))
	run := s.Prompt("lead it")
	child := s.Child(1)
	refuse := func(command string) {
		child.Expect(&messages.PermissionRequested{ToolCall: &messages.ToolCall{Command: command}})
		require.NoError(t, child.Permit(k.Context(), 0, false))
	}
	refuse("make install")
	working.Reached()

	require.Equal(t, "ask", child.Info().GetConfig().GetMode())
	for _, wider := range []agentruntime.Change{{Permissions: agentruntime.PolicyAllow}, {Allow: []string{"make install"}}, {RemoveRules: []string{"make clean"}}} {
		require.ErrorContains(t, child.Set(k.Context(), wider), "can only be narrowed")
	}
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{RemoveRules: []string{"make"}}))
	child.Expect(&messages.RulesChanged{})
	working.Release()
	refuse("make")

	run.RequireCompleted()
	result, err := child.Wait(k.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"[allow_once]", "[reject_once]", "[reject_once]", "[reject_once]"}, strings.Fields(result.Reply))
}

func TestAChildIsKeptOutOfAModeThatNeverAsksUnderTheDefaultPolicyToo(t *testing.T) {
	t.Parallel()
	other := testkit.NewAgent(t)
	other.Offer(neverAsks)
	k := testkit.New(t, withHelper, withAgent("other", other), withProfile("helper", agentruntime.Profile{Agent: "other"}))
	s := k.NewSession(agentruntime.SessionOptions{Profile: "lead"})
	k.Agent.Next(testkit.Prompt, delegates("helper", "count them"))

	s.Prompt("lead it").RequireCompleted()

	require.Equal(t, "ask", s.Child(1).Info().GetConfig().GetMode())
}

func TestAStopReturnsOnceAllDescendantsHaveEnded(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withTeam)
	run, line, _ := generations(k, agentruntime.SessionOptions{})

	line[0].Stop()

	for _, s := range line {
		only(t, s, &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_INTERRUPTED})
	}
	run.RequireInterrupted()
	k.Agent.Mark()
	line[0].Prompt("something else").RequireCompleted()
	require.Equal(t, [][]string{{"something else"}}, prompts(k.Agent))
}

func TestADeleteRemovesAllDescendantsAndSparesAFork(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withTeam)
	_, line, held := generations(k, agentruntime.SessionOptions{})
	require.NoError(t, fork(t, k, line[0], 0).Delete(k.Context()))
	require.NotEmpty(t, line[2].Info().GetRuns(), "a fork has no children")
	forked := fork(t, k, line[1], 0)

	require.NoError(t, line[0].Delete(k.Context()))

	held.Cancelled()
	require.Zero(t, k.Agent.Live())
	for _, s := range line {
		_, err := k.Runtime.Session(k.Context(), s.ID())
		require.ErrorIs(t, err, agentruntime.ErrNotFound)
	}
	require.Nil(t, forked.Info().GetParent())
}

func TestAParentIsToldOfAChildThatIsDeleted(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withTeam)
	run, line, _ := generations(k, agentruntime.SessionOptions{})

	require.NoError(t, line[1].Delete(k.Context()))

	run.RequireCompleted()
	requireInOrder(t, lastBlock(t, k.Agent), "has not completed", "deleted")
	require.NoError(t, line[0].Delete(k.Context()))
}
