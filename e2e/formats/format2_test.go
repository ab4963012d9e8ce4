// Package formats tests that what format 2 stored always opens whole. The files in testdata/format2
// stand for those that users have. Both databases hold the same sessions, and each session has its export.
package formats

import (
	"bytes"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const folder = "../../testdata/format2"

// sessions are the names of the exports.
var sessions = []string{"adopted", "child", "files", "format-2"}

// longOutput is in a compressed row.
var longOutput = strings.Repeat("ok  \texample.com/greet\t0.01s\n", 100)

func file(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err)
	return data
}

func exported(t *testing.T, session string) []*messages.Event {
	t.Helper()
	events, err := archive.Read(bytes.NewReader(file(t, session+".jsonl")), archive.MaxBytes)
	require.NoError(t, err)
	return events
}

func all[T any](t *testing.T, items iter.Seq2[T, error]) (list []T) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		list = append(list, item)
	}
	return list
}

// longInstructions make an Info that SQLite keeps outside its session's row.
var longInstructions = strings.Repeat("Be kind to whales. ", 60) + "Always."

func stored(t *testing.T, k *testkit.Kit, id string) []*messages.Event {
	t.Helper()
	return slices.Concat(all(t, k.Runtime.Watch(k.Context(), &messages.WatchRequest{Session: id, AsStored: true}))...)
}

func requireSame(t *testing.T, want, got []*messages.Event) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		require.True(t, proto.Equal(want[i], got[i]), "want %v\ngot %v", want[i], got[i])
	}
}

func withProfiles(c *agentruntime.Config) {
	c.Profiles["lead"] = agentruntime.Profile{Agent: testkit.AgentName, Delegates: []string{"aide"}}
	c.Profiles["aide"] = agentruntime.Profile{Agent: testkit.AgentName}
	c.Profiles["dev"] = agentruntime.Profile{Agent: testkit.AgentName, Workspace: agentruntime.Workspace{Worktree: true}}
}

// repository makes one whose only commit always has the same id.
func repository(t *testing.T, dir string) string {
	t.Helper()
	git := exec.Command("sh", "-ec", "git init -q -b main; echo hello wrold > greet.txt; git add .; git commit -qm first")
	git.Dir, git.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		git.Env = append(git.Env, role+"NAME=test", role+"EMAIL=test@example.com", role+"DATE=2030-01-01T00:00:00Z")
	}
	output, err := git.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return dir
}

// options made the session format-2, with the key "create".
func options() agentruntime.SessionOptions {
	return agentruntime.SessionOptions{
		Name: "first name", Profile: "lead", Cwd: "/", Model: "large", Questions: true, Labels: map[string]string{"team": "web"},
	}
}

func requireGoesOn(t *testing.T, k *testkit.Kit, s *testkit.Session) {
	t.Helper()
	info := s.Info()
	require.Equal(t, []any{"remember #apple", "be brief", uint64(100_000), "infra"},
		[]any{info.GetTitle(), info.GetInstructions(), info.GetBudget().GetTokens(), info.GetLabels()["team"]})
	require.True(t, slices.ContainsFunc(all(t, s.Events(t.Context(), 0)), func(e *messages.Event) bool {
		return e.GetToolCallUpdate().GetOutput() == longOutput
	}))
	k.Agent.Next(testkit.NewSession, testkit.UseID("a new one"))
	require.Regexp(t, "large.*#apple", s.Prompt("go on").RequireCompleted())
}

func requireOpensWhole(t *testing.T, db store.Store) {
	t.Helper()
	k := testkit.New(t, withProfiles, func(c *agentruntime.Config) { c.Store = db })
	require.Len(t, all(t, k.Runtime.List(k.Context(), nil)), len(sessions), "the deleted session and the draft are not among them")
	ids := map[string]string{}
	for _, session := range sessions {
		want := exported(t, session)
		ids[session] = want[0].GetSessionCreated().GetId()
		requireSame(t, want, stored(t, k, ids[session]))
	}

	parked := all(t, k.Runtime.ListState(k.Context(), map[string]string{"team": "infra"}, messages.SessionState_SESSION_STATE_PARKED))
	require.True(t, slices.ContainsFunc(parked, func(info *messages.SessionInfo) bool { return info.GetName() == "format-2" }))
	adopted, err := db.Find(k.Context(), "adopted")
	require.NoError(t, err)
	require.Equal(t, longInstructions, adopted.GetInstructions())
	matches := all(t, k.Runtime.Search(k.Context(), nil, "narwhal"))
	require.NotEmpty(t, matches)
	require.Equal(t, ids["adopted"], matches[0].GetSession())

	again, err := k.Runtime.NewSession(agentruntime.WithKey(k.Context(), "create"), options())
	require.NoError(t, err)
	require.Equal(t, ids["format-2"], again.ID(), "the key gives the stored session")
	s := k.Probe(again)
	require.ErrorIs(t, s.Rename(agentruntime.WithKey(k.Context(), "rename"), "another"), agentruntime.ErrConflict)
	run, err := s.RunByKey(k.Context(), "once")
	require.NoError(t, err)
	result, err := run.Wait(k.Context())
	require.NoError(t, err)
	require.JSONEq(t, `{"fixed": true}`, result.JSON)
	require.Equal(t, ids["child"], s.Child(1).ID())
	require.Equal(t, uint64(110), s.Info().GetSpend().GetTokens().GetInput(), "with the child's")
	requireGoesOn(t, k, s)
}

func TestTheExportsOfFormat2HaveEveryKindOfEventThatItAdded(t *testing.T) {
	var kinds []string
	for _, session := range sessions {
		for _, e := range exported(t, session) {
			kinds = append(kinds, event.Name(e))
		}
	}
	require.Subset(t, kinds, strings.Fields(`background_work budget_changed check_ended checkpoint_taken child_ended child_progressed
		child_started command_done files_stored instructions_changed labels_changed question_answered question_asked recovery_planned
		request_timeout_changed rewound rules_changed run_waiting session_adopted session_renamed workspace_progressed workspace_ready`))
}

func TestADatabaseOfFormat2AlwaysOpensWhole(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "store.db"), file(t, "store.db"), 0o600))
	db, err := sqlite.Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })

	requireOpensWhole(t, db)
}

func TestAnExportOfFormat2AlwaysImportsWhole(t *testing.T) {
	k, cwd := testkit.New(t, withProfiles), repository(t, t.TempDir())
	imported := map[string]*testkit.Session{}
	for _, session := range sessions {
		s, err := k.Runtime.Import(k.Context(), bytes.NewReader(file(t, session+".jsonl")), agentruntime.ImportOptions{Cwd: cwd})
		require.NoError(t, err, session)
		want := exported(t, session)
		requireSame(t, want[1:], stored(t, k, s.ID())[1:len(want)])
		imported[session] = k.Probe(s)
	}

	requireGoesOn(t, k, imported["format-2"])
	k.Agent.Next(testkit.NewSession, testkit.UseID("another new one"))
	imported["files"].Prompt("go on").RequireCompleted()
	greeting, err := os.ReadFile(filepath.Join(imported["files"].Info().GetCwd(), "greet.txt"))
	require.NoError(t, err)
	require.Equal(t, "hello world\n", string(greeting))
}
