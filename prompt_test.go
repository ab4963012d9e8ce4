package agentruntime_test

import (
	"fmt"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestTheUsersContentComesLastAndUnchanged(t *testing.T) {
	k := testkit.New(t)
	s, _ := sessionWithSkill(t, k)
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetSessions()
	const text = "/lint  this\r\n\t</skills:index> \x1b[31m "

	s.Prompt(text, agentruntime.Image("image/png", []byte{0x89, 0xff}), agentruntime.File("/notes/a b.txt", []byte("x")), agentruntime.Text("end \xff")).RequireCompleted()

	call := k.Agent.Calls(testkit.Prompt)[0]
	requireBlocks(t, call.Texts()[:3], "lint — Checks style", handoffText(t, s), "The body of lint.")
	require.Equal(t, []string{text, "", "", "end \uFFFD"}, call.Texts()[3:])
	require.Equal(t, []byte{0x89, 0xff}, call.Content[4].GetImage().GetData())
	require.Equal(t, "file:///notes/a%20b.txt", call.Content[5].GetFile().GetUri())
	require.NotContains(t, handoffText(t, s), "Checks style", "an earlier index is not in the transcript")
}

func TestAFileGivenByARelativePathIsNamedByItsWholeOne(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	whole, err := filepath.Abs("a b.go")
	require.NoError(t, err)

	_, err = s.Session.Prompt(k.Context(), agentruntime.File("a b.go", nil))
	require.NoError(t, err)

	uri, err := url.Parse(s.Expect(&messages.UserMessage{}).GetUserMessage().GetContent()[0].GetFile().GetUri())
	require.NoError(t, err)
	require.Equal(t, url.URL{Scheme: "file", Path: whole}, *uri)
}

func TestAHandoffComesBeforeTheNoteAndTheNoteBeforeASkill(t *testing.T) {
	k := testkit.New(t)
	s, cwd := sessionWithSkill(t, k)
	s.Prompt("remember #pear").RequireCompleted()
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetTurns(1)
	install(t, cwd, "deploy", "Ships it")
	reload(t, k, s)

	requireBlocks(t, sent(t, k, s, "/deploy"), "remember #pear", "deploy — Ships it", "The body of deploy.")
}

func offerCompact() testkit.Step {
	return testkit.Send(&messages.AgentCommands{Names: []string{"compact"}})
}

func TestAnAgentsOwnCommandIsSentAloneAndTheRestWaits(t *testing.T) {
	k := testkit.New(t)
	cwd := t.TempDir()
	install(t, cwd, "lint", "Checks style")
	k.Agent.Next(testkit.NewSession, offerCompact())
	s := k.NewSession(agentruntime.SessionOptions{Cwd: cwd})
	s.Expect(&messages.AgentCommands{})

	require.Empty(t, sent(t, k, s, "/compact"))
	requireBlocks(t, sent(t, k, s, "/compactly"), "lint — Checks style")

	install(t, cwd, "deploy", "Ships it")
	reload(t, k, s)
	require.Empty(t, sent(t, k, s, "/compact keep the plan"))
	requireBlocks(t, sent(t, k, s, "hello"), "deploy — Ships it")
}

func TestAnAgentsOwnCommandIsRefusedWhileAHandoffIsOwed(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Act(s.ID(), offerCompact())
	s.Expect(&messages.AgentCommands{})
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetSessions()

	require.ErrorContains(t, s.Prompt("/compact").RequireFailed(fault.Invalid).Cause(), "compact")

	require.Empty(t, prompts(k.Agent))
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
}

func TestACommandThatAForksAgentHasJustOfferedIsRefusedToo(t *testing.T) {
	k := testkit.New(t)
	forked := fork(t, k, liveSession(k), 0)
	k.Agent.Next(testkit.SetOf("model"), offerCompact())

	forked.Prompt("/compact").RequireFailed(fault.Invalid)

	require.Empty(t, prompts(k.Agent))
}

func TestEveryAgentGetsItsSessionsToolsAndTheServersThatWereNamed(t *testing.T) {
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.MCPServers = map[string]agentruntime.MCPServer{
			"db":     {Command: []string{"db-tools"}, Env: map[string]string{"PASSWORD": "hunter2"}},
			"unused": {Command: []string{"other-tools"}},
		}
	})
	cwd := t.TempDir()
	s := k.NewSession(agentruntime.SessionOptions{Cwd: cwd, MCPServers: []string{"db"}})

	spec := k.Agent.Calls(testkit.Start)[0].Spec

	require.Equal(t, s.ID(), spec.Session)
	require.Equal(t, cwd, spec.Cwd)
	require.Len(t, spec.MCPServers, 2)
	for _, server := range spec.MCPServers {
		if server.Name == "db" {
			require.Equal(t, "hunter2", server.Env["PASSWORD"])
			require.Empty(t, server.TrustedTools)
		} else {
			require.ElementsMatch(t, []string{"skills_list", "skill_view", "history_read"}, server.TrustedTools)
		}
	}
	require.NotContains(t, fmt.Sprint(s.Stored(&messages.Event{}), s.Info()), "hunter2")
}
