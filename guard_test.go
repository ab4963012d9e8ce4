package agentruntime_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// neverAsks makes an agent one that starts in the mode auto, and is known not to ask in it.
func neverAsks(c *messages.Catalog) {
	c.Mode.Current, c.UnaskingModes, c.AskingMode = "auto", []string{"auto"}, "ask"
}

func TestAChosenPolicyStartsTheAgentInAModeThatAsks(t *testing.T) {
	for name, c := range map[string]struct {
		options      agentruntime.SessionOptions
		mode, notice string
	}{
		"deny":          {agentruntime.SessionOptions{Permissions: agentruntime.PolicyDeny}, "ask", `put in "ask"`},
		"ask":           {agentruntime.SessionOptions{Permissions: agentruntime.PolicyAsk}, "ask", `put in "ask"`},
		"a deny rule":   {agentruntime.SessionOptions{Permissions: agentruntime.PolicyAllow, Deny: []string{"rm *"}}, "ask", `put in "ask"`},
		"the default":   {agentruntime.SessionOptions{}, "auto", "to be asked"},
		"a chosen mode": {agentruntime.SessionOptions{Permissions: agentruntime.PolicyDeny, Mode: "auto"}, "auto", "without asking"},
		"allow":         {agentruntime.SessionOptions{Permissions: agentruntime.PolicyAllow}, "auto", ""},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			k.Agent.Offer(neverAsks)
			s := k.NewSession(c.options)

			require.Contains(t, s.Prompt("one").RequireCompleted(), "mode="+c.mode)
			k.Crash()
			require.Contains(t, s.Prompt("two").RequireCompleted(), "mode="+c.mode)
			require.NoError(t, s.Reset(k.Context()))
			require.Contains(t, s.Prompt("three").RequireCompleted(), "mode="+c.mode)

			if c.notice == "" {
				s.RequireNo(aNotice())
			} else {
				require.Contains(t, onlyNotice(t, s), c.notice)
			}
		})
	}
}

func TestAPolicyChosenLaterChangesTheModeBeforeTheNextPrompt(t *testing.T) {
	k := testkit.New(t)
	k.Agent.Offer(neverAsks)
	s := afterOneTurn(k, agentruntime.SessionOptions{})

	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Permissions: agentruntime.PolicyDeny}))

	require.Contains(t, s.Prompt("go on").RequireCompleted(), "mode=ask")
	require.Contains(t, onlyNotice(t, s), `put in "ask"`)
}

func TestAnAutomaticAnswerThatChangesTheModeGivesANotice(t *testing.T) {
	k := testkit.New(t)
	s := afterOneTurn(k, agentruntime.SessionOptions{Mode: "plan", Permissions: agentruntime.PolicyAllow})
	k.Agent.Next(testkit.Prompt, testkit.Ask("switch_mode", "Leave plan mode"), testkit.Change("mode", "auto"))

	s.Prompt("do it").RequireCompleted()

	require.Contains(t, onlyNotice(t, s), `from "plan" to "auto"`)
}

// onBothMoves moves a session to a profile on another agent, by a switch and by a fallback.
func onBothMoves(t *testing.T, from agentruntime.Policy, to agentruntime.Profile, check func(*testing.T, *testkit.Kit, *testkit.Agent, *testkit.Session)) {
	for _, move := range []string{"switch", "fallback"} {
		t.Run(from.String()+" to "+to.Permissions.String()+" by "+move, func(t *testing.T) {
			other := testkit.NewAgent(t)
			other.Offer(neverAsks)
			to.Agent = "other"
			k := testkit.New(t, withAgent("other", other), withProfile("to", to),
				withProfile("from", agentruntime.Profile{Agent: testkit.AgentName, Permissions: from, Fallback: []string{"to"}}),
				func(c *agentruntime.Config) {
					c.MCPServers = map[string]agentruntime.MCPServer{"notes": {Command: []string{"notes-server"}}}
				})
			s := afterOneTurn(k, agentruntime.SessionOptions{Profile: "from"})
			if move == "switch" {
				require.NoError(t, s.Switch(k.Context(), agentruntime.Target{Profile: "to"}))
			} else {
				k.Agent.Next(testkit.Prompt, quota())
			}
			s.Prompt("go on").RequireCompleted()
			check(t, k, other, s)
		})
	}
}

func TestAMoveTakesTheStricterPolicy(t *testing.T) {
	const allow, reads, ask, deny = agentruntime.PolicyAllow, agentruntime.PolicyReads, agentruntime.PolicyAsk, agentruntime.PolicyDeny
	for _, c := range []struct {
		from, to, want agentruntime.Policy
		mode           string
	}{
		{allow, deny, deny, "ask"}, {deny, allow, deny, "ask"}, {reads, ask, ask, "ask"}, {allow, 0, allow, "auto"},
		{0, allow, ask, "auto"}, {0, reads, ask, "ask"},
	} {
		onBothMoves(t, c.from, agentruntime.Profile{Permissions: c.to}, func(t *testing.T, _ *testkit.Kit, _ *testkit.Agent, s *testkit.Session) {
			require.Equal(t, c.want, s.Info().GetPermissions())
			require.Equal(t, c.mode, s.Info().GetConfig().GetMode())
		})
	}
}

func TestAMoveGainsDenyRulesAndServersButNoAllowRule(t *testing.T) {
	to := agentruntime.Profile{Allow: []string{"make"}, Deny: []string{"rm *"}, MCPServers: []string{"notes"}}
	onBothMoves(t, agentruntime.PolicyAsk, to, func(t *testing.T, k *testkit.Kit, other *testkit.Agent, s *testkit.Session) {
		k.Crash()
		require.Equal(t, "[reject_once]", answerTo(other, s, shell("execute", "rm a")))
		require.Equal(t, "asked", answerTo(other, s, shell("execute", "make")))
		require.Len(t, other.Calls(testkit.Start), 2)
		for _, start := range other.Calls(testkit.Start) {
			require.True(t, slices.ContainsFunc(start.Spec.MCPServers, func(server driver.MCPServer) bool { return server.Name == "notes" }))
		}
	})
}
