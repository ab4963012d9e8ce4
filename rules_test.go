package agentruntime_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func shell(kind, command string) *messages.ToolCall {
	return &messages.ToolCall{Id: "call", Title: "Terminal", Kind: kind, Command: command}
}

// answerTo has the agent ask about a call, and returns the automatic answer, or "asked".
func answerTo(agent *testkit.Agent, s *testkit.Session, call *messages.ToolCall) string {
	s.Mark()
	agent.Next(testkit.Prompt, testkit.AskAbout(call))
	run := s.Prompt("work")
	if s.Expect(&messages.PermissionRequested{}).GetPermissionRequested().GetAutomatic() {
		return run.RequireCompleted()
	}
	s.Stop()
	return "asked"
}

func TestAReadWithACommandIsAllowedOnlyIfThatIsReadOnly(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Permissions: agentruntime.PolicyReads})

	for command, want := range map[string]string{
		"find . -name '*.go'": "[allow_once]", "find . -delete": "asked", "cat a > b": "asked", "ls $(rm a)": "asked",
	} {
		require.Equal(t, want, answerTo(k.Agent, s, shell("search", command)), command)
	}
}

func TestRulesAnswerBeforeThePolicyAndDenyWins(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Allow: []string{"go *"}, Deny: []string{"go clean *"}})

	require.Equal(t, "[allow_once]", answerTo(k.Agent, s, shell("execute", "go test ./...")))
	require.Equal(t, "asked", answerTo(k.Agent, s, shell("execute", "go test ./... && rm a")))
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Permissions: agentruntime.PolicyAllow}))
	require.Equal(t, "[reject_once]", answerTo(k.Agent, s, shell("execute", "go clean -cache")))

	only(t, s, &messages.PermissionResolved{Rule: "go clean *"})
	var history []string
	for _, item := range collect(t, s.History(t.Context())) {
		history = append(history, item.GetText())
	}
	require.Regexp(t, `(?i)denied.*go clean -cache|go clean -cache.*denied`, strings.Join(history, "\n"))
	requireCode(t, s.Set(k.Context(), agentruntime.Change{RemoveRules: []string{"make"}}), fault.Invalid)
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{RemoveRules: []string{"go clean *"}}))
	require.Equal(t, "[allow_once]", answerTo(k.Agent, s, shell("execute", "go clean -cache")))
}

func TestAlwaysHoldsForExactlyThatRequestThroughAResetAndOnAnyAgent(t *testing.T) {
	other := testkit.NewAgent(t)
	k := testkit.New(t, withAgent("other", other))
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.AskAbout(shell("execute", "rm *.o")))
	run := s.Prompt("clean up")
	s.Expect(&messages.PermissionRequested{})

	require.NoError(t, s.PermitAlways(k.Context(), 0))

	require.Equal(t, "[allow_once]", run.RequireCompleted())
	require.NoError(t, s.Reset(k.Context()))
	k.Crash()
	switchTo(t, k, s, "other")
	require.Equal(t, "[allow_once]", answerTo(other, s, shell("execute", "rm *.o")))
	require.Equal(t, "asked", answerTo(other, s, shell("execute", "rm -r src a.o")))
}

func TestTheLibraryChoosesAnAgentsOwnOption(t *testing.T) {
	k := testkit.New(t)
	s, run, id := asking(k)

	requireCode(t, s.PermitOption(k.Context(), id, ""), fault.Invalid)
	require.NoError(t, s.PermitOption(k.Context(), id, "allow_always"))

	require.Equal(t, "[allow_always]", run.RequireCompleted())
	s.RequireNo(&messages.RulesChanged{})
}

func TestARequestCarriesItsCallWhicheverCameFirst(t *testing.T) {
	call, ask := testkit.Send(shell("execute", "rm -r build")), testkit.NoWait(testkit.AskAbout(&messages.ToolCall{Id: "call"}))
	for name, steps := range map[string][]testkit.Step{"the call": {call, ask}, "the request": {ask, call}} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := k.NewSession(agentruntime.SessionOptions{Deny: []string{"git push *"}})
			k.Agent.Hold(testkit.Prompt, append(steps, testkit.Say("waiting"), testkit.Pause())...)
			s.Prompt("clean up")
			s.Expect(&messages.AgentMessage{})

			require.Equal(t, "rm -r build", s.Info().GetRequests()[0].GetToolCall().GetCommand())
			require.NoError(t, s.Set(k.Context(), agentruntime.Change{Deny: []string{"rm *"}}))

			s.Expect(&messages.PermissionResolved{Outcome: denied, Rule: "rm *"}, &messages.AgentMessage{Text: "[reject_once]"})
		})
	}
}

func TestAWithdrawnRequestClosesAndNoOther(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Hold(testkit.Prompt, testkit.NoWait(testkit.Ask("edit", "a.go")), testkit.NoWait(testkit.Ask("edit", "b.go")), testkit.TakeBack(), testkit.Pause())
	s.Prompt("edit")

	id := s.Expect(&messages.PermissionResolved{Outcome: cancelled}).GetPermissionResolved().GetId()

	requireCode(t, s.Permit(k.Context(), id, true), fault.NothingPending)
	require.Len(t, s.Info().GetRequests(), 1)
	require.Equal(t, "a.go", s.Info().GetRequests()[0].GetToolCall().GetTitle())
}

func TestASetOfASettingAndThePolicyAnswersOpenRequests(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Act(s.ID(), testkit.NoWait(testkit.Ask("edit", "main.go")))
	s.Expect(&messages.PermissionRequested{})

	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Mode: "ask", Permissions: agentruntime.PolicyDeny}))

	s.Expect(&messages.PermissionResolved{Outcome: denied})
	require.Empty(t, s.Info().GetRequests())
}

func TestARequestThatComesDuringASetIsKept(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.SetOf("mode"), testkit.NoWait(testkit.Ask("edit", "main.go")))

	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Mode: "ask"}))

	require.Len(t, s.Info().GetRequests(), 1)
}
