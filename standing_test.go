package agentruntime_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

const standingRule = "Sign as Quill."

// promptText runs a turn, and returns all that the agent was sent for it.
func promptText(k *testkit.Kit, s *testkit.Session, text string) string {
	s.Prompt(text).RequireCompleted()
	prompts := k.Agent.Calls(testkit.Prompt)
	return strings.Join(prompts[len(prompts)-1].Texts(), "")
}

func TestEachNativeSessionIsToldItsInstructionsOnce(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Instructions: standingRule})
	requireToldOnce := func(s *testkit.Session, text string) {
		t.Helper()
		require.Equal(t, 1, strings.Count(promptText(k, s, "first"), text))
		require.Equal(t, "second", promptText(k, s, "second"))
	}

	k.Agent.Next(testkit.Prompt, testkit.Fail(fault.New(fault.LoginNeeded, "log in")))
	s.Prompt("turned down").RequireFailed(fault.LoginNeeded)
	requireToldOnce(s, standingRule)
	k.Crash()
	require.Equal(t, "loaded", promptText(k, s, "loaded"))

	k.Agent.ForgetSessions()
	k.Crash()
	requireToldOnce(s, standingRule)
	requireToldOnce(fork(t, k, s, 0), standingRule)
	require.NoError(t, s.Reset(k.Context()))
	requireToldOnce(s, standingRule)

	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Instructions: new("Sign as Inkwell.")}))
	requireToldOnce(s, "replace any that you were given before.]\nSign as Inkwell.")
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Instructions: new("")}))
	requireToldOnce(s, "no longer apply")
	require.NoError(t, s.Reset(k.Context()))
	require.Equal(t, "none", promptText(k, s, "none"))
}

func TestInstructionsWaitForAPromptThatIsNoCommand(t *testing.T) {
	k := testkit.New(t)
	k.Agent.Next(testkit.NewSession, testkit.Send(&messages.AgentCommands{Names: []string{"review"}}))
	s := k.NewSession(agentruntime.SessionOptions{Instructions: standingRule})
	s.Expect(&messages.AgentCommands{})
	require.Equal(t, "/review", promptText(k, s, "/review"))
	require.Contains(t, promptText(k, s, "go on"), standingRule)
}

// instructable is the scripted agent with a system prompt. It passes on each one that it is given.
type instructable struct {
	driver.Provider
	driver.Conn
	given chan string
}

func (a instructable) Start(ctx context.Context, spec driver.Spec, host driver.Host) (_ driver.Conn, err error) {
	a.Conn, err = a.Provider.Start(ctx, spec, host)
	return a, err
}

func (a instructable) Instruct(instructions string) bool {
	a.given <- instructions
	return true
}

func TestAnAgentWithASystemPromptIsToldInAPromptOnlyOfAChange(t *testing.T) {
	given := make(chan string, 8)
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Agents[testkit.AgentName] = agentruntime.Agent{Provider: instructable{Provider: c.Agents[testkit.AgentName].Provider, given: given}}
	})
	s := k.NewSession(agentruntime.SessionOptions{Instructions: standingRule})
	require.Equal(t, "one", promptText(k, s, "one"))
	require.Equal(t, standingRule, <-given)
	k.Crash()
	require.Equal(t, "two", promptText(k, s, "two"))
	require.Equal(t, standingRule, <-given)

	// The change comes while the agent is loading the old ones.
	k.Crash()
	loading := k.Agent.Hold(testkit.LoadSession)
	run := s.Prompt("three")
	loading.Reached()
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Instructions: new("Sign as Inkwell.")}))
	loading.Release()
	run.RequireCompleted()
	require.Equal(t, standingRule, <-given)
	only(t, s, &messages.PromptSent{Instructions: true})

	k.Crash()
	require.Equal(t, "four", promptText(k, s, "four"))
	require.Empty(t, <-given, "its history has them already")
	require.NoError(t, s.Reset(k.Context()))
	require.Equal(t, "five", promptText(k, s, "five"))
	require.Equal(t, "Sign as Inkwell.", <-given)
}
