package agentruntime_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func completed(s *testkit.Session, text string) uint64 {
	run := s.Prompt(text)
	run.RequireCompleted()
	return run.ID()
}

func rewindTalk(t *testing.T, k *testkit.Kit, s *testkit.Session, run uint64) {
	t.Helper()
	_, err := s.Rewind(k.Context(), agentruntime.RewindOptions{Run: run, KeepFiles: true})
	require.NoError(t, err)
	s.Mark()
}

type grantedHeaders map[string]string

func (h grantedHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Close = true
	for key, value := range h {
		r.Header.Set(key, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// useOwnTool calls one of the runtime's tools as the newest agent would, and returns its answer or its error.
func useOwnTool(t *testing.T, k *testkit.Kit, tool string, arguments map[string]any) string {
	t.Helper()
	starts := k.Agent.Calls(testkit.Start)
	servers := starts[len(starts)-1].Spec.MCPServers
	own := servers[slices.IndexFunc(servers, func(s driver.MCPServer) bool { return len(s.TrustedTools) > 0 })]
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: own.URL, HTTPClient: &http.Client{Transport: grantedHeaders(own.Headers)}, MaxRetries: -1}, nil)
	require.NoError(t, err)
	defer func() { _ = client.Close() }()
	result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

func TestNoHandoffHasARewoundTurn(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	rewindTalk(t, k, s, completed(s, "about #pear"))

	require.Equal(t, chosen+" #apple #plum", s.Prompt("about #plum").RequireCompleted())

	handoff := only(t, s, &messages.HandoffRecorded{}).GetHandoffRecorded()
	require.EqualValues(t, 2, handoff.GetItems())
	require.Zero(t, handoff.GetOmitted())
	k.Crash()
	k.Agent.ForgetSessions()
	require.Equal(t, chosen+" #apple #plum", s.Prompt("again").RequireCompleted())
}

func TestARewindTakesBackAResetAndAnEarlierRewind(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	first := completed(s, "about #pear")
	rewindTalk(t, k, s, completed(s, "about #plum"))
	require.NoError(t, s.Reset(k.Context()))
	completed(s, "about #fig")

	rewindTalk(t, k, s, first)

	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	history := useOwnTool(t, k, "history_read", nil)
	require.Contains(t, history, "remember #apple")
	require.NotRegexp(t, "#pear|#plum|#fig", history)
}

func TestARewindTakesBackAMessageThatWasQueuedDuringAnEarlierRun(t *testing.T) {
	k := testkit.New(t)
	s, _, turn := busySession(k)
	queued := s.Prompt("about #plum")
	turn.Release()
	queued.RequireCompleted()

	rewindTalk(t, k, s, queued.ID())

	require.Equal(t, chosen+" #apple #pear", s.Prompt("hello").RequireCompleted())
	require.NotContains(t, useOwnTool(t, k, "history_read", nil), "#plum")
}

func TestNoCursorOrQueryReadsARewoundTurn(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(chosenOptions())
	completed(s, "remember #apple")
	run := completed(s, "about #pear")
	completed(s, "more of #pear")
	cursors := []string{""}
	for limit := 1; limit < 6; limit++ {
		cursors = append(cursors, gjson.Get(useOwnTool(t, k, "history_read", map[string]any{"limit": limit}), "next_cursor").Str)
		require.NotEmpty(t, cursors[limit])
	}

	rewindTalk(t, k, s, run)
	completed(s, "about #plum")

	for _, cursor := range cursors {
		for _, query := range []string{"", "pear"} {
			require.NotContains(t, useOwnTool(t, k, "history_read", map[string]any{"cursor": cursor, "query": query}), "#pear")
		}
	}
	requireInOrder(t, useOwnTool(t, k, "history_read", nil), "remember #apple", "about #plum")
}

func TestASkillThatARewoundTurnInvokedIsHiddenAgain(t *testing.T) {
	k := testkit.New(t)
	cwd := t.TempDir()
	require.NoError(t, os.MkdirAll(skillFolder(cwd, "deploy"), 0o700))
	skill := "---\nname: deploy\ndescription: Ships it\ndisable-model-invocation: true\n---\nThe body.\n"
	require.NoError(t, os.WriteFile(filepath.Join(skillFolder(cwd, "deploy"), "SKILL.md"), []byte(skill), 0o600))
	s := k.NewSession(agentruntime.SessionOptions{Cwd: cwd})
	run := completed(s, "/deploy now")
	require.Contains(t, useOwnTool(t, k, "skill_view", map[string]any{"name": "deploy"}), "The body.")

	rewindTalk(t, k, s, run)
	completed(s, "hello")

	require.NotContains(t, useOwnTool(t, k, "skill_view", map[string]any{"name": "deploy"}), "The body.")
}

func TestTheUsersHistoryKeepsRewoundTurnsMarked(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	run := completed(s, "about #pear")

	rewindTalk(t, k, s, run)

	var marked []bool
	items := collect(t, s.History(t.Context()))
	for _, item := range items {
		marked = append(marked, item.GetRewound())
	}
	require.Equal(t, []bool{false, false, true, true, false}, marked)
	require.Equal(t, "about #pear", items[2].GetText())
	require.Contains(t, items[4].GetText(), "rewound to before run "+strconv.FormatUint(run, 10))
}
