package agentruntime_test

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

type ticket struct {
	ID int64 `json:"id"`
}

func trustedTool[Out any](name string, f func(context.Context, agentruntime.Call, ticket) (Out, error)) agentruntime.Tool {
	tool := agentruntime.NewTool(name, "A tool.", f)
	tool.Trusted = true
	return tool
}

func echoTool(name string) agentruntime.Tool {
	return trustedTool(name, func(_ context.Context, _ agentruntime.Call, in ticket) (ticket, error) { return in, nil })
}

func withTools(tools ...agentruntime.Tool) func(*agentruntime.Config) {
	return func(c *agentruntime.Config) { c.Tools = tools }
}

func toolReply(k *testkit.Kit, s *testkit.Session, name string, input any) string {
	k.Agent.Next(testkit.Prompt, testkit.UseTool(name, input))
	return s.Prompt("use it").RequireCompleted()
}

func TestAToolIsToldWhoCallsAndSurvivesACrashAndAReload(t *testing.T) {
	t.Parallel()
	called := make(chan agentruntime.Call, 1)
	k := testkit.New(t, withTools(trustedTool("find", func(_ context.Context, call agentruntime.Call, in ticket) (ticket, error) {
		called <- call
		return in, nil
	})), func(c *agentruntime.Config) {
		c.Reload = func(context.Context) (agentruntime.Config, error) { return agentruntime.Config{}, nil }
	})
	s := k.NewSession(agentruntime.SessionOptions{Name: "a", Labels: map[string]string{"tenant": "acme"}})

	for range 2 {
		k.Agent.Next(testkit.Prompt, testkit.UseTool("find", ticket{ID: 1<<53 + 1}))
		run := s.Prompt("use it")
		require.Equal(t, `[{"id":9007199254740993}]`, run.RequireCompleted())
		call := <-called
		require.Equal(t, []any{s.ID(), "a", "acme", run.ID()}, []any{call.Session.GetId(), call.Session.GetName(), call.Session.GetLabels()["tenant"], call.Run})
		require.Same(t, k.Runtime, call.Runtime)
		k.Crash()
	}
}

func TestAToolThatIsNotTrustedIsLeftToThePolicy(t *testing.T) {
	t.Parallel()
	guarded := echoTool("guarded")
	guarded.Trusted = false
	k := testkit.New(t, withTools(guarded, echoTool("open")))
	s := k.NewSession(agentruntime.SessionOptions{Permissions: agentruntime.PolicyDeny})

	require.Equal(t, "[reject_once]", toolReply(k, s, "guarded", ticket{1}))
	require.Equal(t, `[{"id":1}]`, toolReply(k, s, "open", ticket{1}))
}

func TestAToolThatGoesWrongFailsThatCallAlone(t *testing.T) {
	t.Parallel()
	never := make(chan struct{})
	defer close(never)
	hangs := trustedTool("hangs", func(context.Context, agentruntime.Call, ticket) (string, error) { <-never; return "", nil })
	hangs.Timeout = time.Millisecond
	k := testkit.New(t, withTools(hangs, echoTool("echo"),
		trustedTool("panics", func(context.Context, agentruntime.Call, ticket) (string, error) { panic("secret") }),
		trustedTool("fails", func(context.Context, agentruntime.Call, ticket) (string, error) {
			return "", errors.New("no such ticket")
		})))
	s := k.NewSession(agentruntime.SessionOptions{})

	require.Contains(t, toolReply(k, s, "hangs", ticket{1}), "[error: the tool gave no answer within 1ms")
	require.Equal(t, "[error: it failed inside the host, whose log says why]", toolReply(k, s, "panics", ticket{1}))
	require.Equal(t, "[error: no such ticket]", toolReply(k, s, "fails", ticket{1}))
	require.Contains(t, toolReply(k, s, "echo", map[string]any{"id": "one"}), "the arguments do not fit")
	require.Contains(t, toolReply(k, s, "echo", nil), "missing properties")
	require.Equal(t, `[{"id":1}]`, toolReply(k, s, "echo", ticket{1}))
}

func TestAStopEndsAToolsContext(t *testing.T) {
	t.Parallel()
	began, ended := make(chan struct{}), make(chan error, 1)
	k := testkit.New(t, withTools(trustedTool("waits", func(ctx context.Context, _ agentruntime.Call, _ ticket) (string, error) {
		close(began)
		<-ctx.Done()
		ended <- ctx.Err()
		return "", ctx.Err()
	})))
	s := k.NewSession(agentruntime.SessionOptions{})
	k.Agent.Next(testkit.Prompt, testkit.UseTool("waits", ticket{1}))
	run := s.Prompt("use it")
	<-began

	s.Stop()

	run.RequireInterrupted()
	require.ErrorIs(t, <-ended, context.Canceled)
}

func TestABadToolFailsOpen(t *testing.T) {
	t.Parallel()
	for why, tools := range map[string][]agentruntime.Tool{
		"two tools":        {echoTool("a"), echoTool("a")},
		"ASCII":            {echoTool("a b")},
		"single":           {echoTool("a__b")},
		"the runtime has":  {echoTool("delegate")},
		"one of that name": {echoTool("history_read")},
		"NewTool":          {{Name: "a"}},
		"is nil":           {agentruntime.NewTool[ticket, string]("a", "", nil)},
		"a struct":         {agentruntime.NewTool("a", "", func(context.Context, agentruntime.Call, int) (int, error) { return 0, nil })},
		"chan":             {agentruntime.NewTool("a", "", func(context.Context, agentruntime.Call, struct{ C chan int }) (int, error) { return 0, nil })},
	} {
		_, err := agentruntime.Open(t.Context(), agentruntime.Config{Dir: t.TempDir(), Tools: tools})
		require.ErrorIs(t, err, agentruntime.ErrInvalid)
		require.ErrorContains(t, err, why)
	}
}

func TestLaunchAddsServersAndSkillsForOneSessionAndStoresNeither(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	install(t, root, "deploy", "Ships it")
	var launches atomic.Int32
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Launch = func(_ context.Context, l *agentruntime.Launch) error {
			if launches.Add(1); l.SessionName == "a" {
				l.MCPServers["wiki"] = agentruntime.MCPServer{Command: []string{"wiki"}, Env: map[string]string{"KEY": "hunter2"}}
				l.SkillDirs = []string{filepath.Dir(skillFolder(root, "deploy"))}
			}
			return nil
		}
	})
	a, b := k.NewSession(agentruntime.SessionOptions{Name: "a"}), k.NewSession(agentruntime.SessionOptions{Name: "b"})

	starts := k.Agent.Calls(testkit.Start)
	require.Equal(t, "hunter2", starts[0].Spec.MCPServers[0].Env["KEY"])
	require.Len(t, starts[1].Spec.MCPServers, 1)
	require.Contains(t, toolReply(k, a, "skills_list", nil), "Ships it")
	require.NotContains(t, toolReply(k, b, "skills_list", nil), "Ships it")

	require.NoError(t, a.Park(k.Context()))
	require.Empty(t, reload(t, k, a))
	require.EqualValues(t, 2, launches.Load())
	for _, event := range a.Stored(&messages.Event{}) {
		require.NotRegexp(t, "hunter2|wiki", event.String())
	}
}

func TestOnlyACallerWhoMayKnowIsToldTheChoices(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withAgent("rival", testkit.NewAgent(t)), withProfile("rival", agentruntime.Profile{Agent: "rival"}), func(c *agentruntime.Config) {
		c.MCPServers = map[string]agentruntime.MCPServer{"rival": {Command: []string{"wiki"}}}
		c.Checks = map[string]agentruntime.Check{"rival": {Command: "true"}}
	})
	cwd := t.TempDir()
	for _, request := range []proto.Message{
		&messages.CreateSessionRequest{Cwd: cwd},
		&messages.CreateSessionRequest{Cwd: cwd, Agent: "none"},
		&messages.CreateSessionRequest{Cwd: cwd, Profile: "none"},
		&messages.CreateSessionRequest{Cwd: cwd, Agent: testkit.AgentName, McpServers: []string{"none"}},
		&messages.PromptRequest{
			Session: k.NewSession(agentruntime.SessionOptions{}).ID(), Options: &messages.RunOptions{Check: "none"},
			Content: []*messages.Content{{Block: &messages.Content_Text{Text: "go"}}},
		},
	} {
		_, err := k.Runtime.Do(k.Context(), request)
		require.ErrorContains(t, err, "rival")
		_, err = k.Runtime.Do(wiring.Discreet(k.Context()), request)
		require.ErrorIs(t, err, agentruntime.ErrInvalid)
		require.NotContains(t, err.Error(), "rival")
	}
}
