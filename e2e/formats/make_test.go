//go:build e2e && unix && fixture

package formats

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/postgres"
	"github.com/agentruntime/agentruntime/store/sqlite"
	"github.com/agentruntime/agentruntime/testkit"
)

// both writes to the two stores, and reads from SQLite.
type both struct {
	*sqlite.Store
	other *postgres.Store
}

func (b both) Append(ctx context.Context, batches []store.Batch) []error {
	others, errs := b.other.Append(ctx, batches), b.Store.Append(ctx, batches)
	for i := range errs {
		errs[i] = errors.Join(errs[i], others[i])
	}
	return errs
}

func (b both) Claim(ctx context.Context, id string) (store.Claim, error) {
	if _, err := b.other.Claim(ctx, id); err != nil {
		return store.Claim{}, err
	}
	return b.Store.Claim(ctx, id)
}

func (b both) Delete(ctx context.Context, id string, epoch uint64) error {
	return errors.Join(b.other.Delete(ctx, id, epoch), b.Store.Delete(ctx, id, epoch))
}

func (b both) Pin(ctx context.Context, key, value string) (string, error) {
	if _, err := b.other.Pin(ctx, key, value); err != nil {
		return "", err
	}
	return b.Store.Pin(ctx, key, value)
}

// TestMakeFormat2 writes testdata/format2. It must not be run once that format is released.
func TestMakeFormat2(t *testing.T) {
	// The files name these folders.
	const home = "/tmp/format2"
	require.NoError(t, os.Mkdir(home, 0o700))
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(home)) })
	require.NoError(t, os.Mkdir(home+"/project", 0o700))
	require.NoError(t, os.MkdirAll(folder, 0o755))
	write := func(name string, data []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o644))
	}

	ctx, server := t.Context(), pgtest.New(t, "fsync=off")
	var db both
	var err error
	db.Store, err = sqlite.Open(ctx, t.TempDir())
	require.NoError(t, err)
	db.other, err = postgres.Open(ctx, server.URL("postgres"))
	require.NoError(t, err)
	k := testkit.New(t, withProfiles, func(c *agentruntime.Config) {
		// Only a slow setup shows its progress.
		dev := c.Profiles["dev"]
		dev.Setup = "sleep 3"
		c.Store, c.WorkspaceDir, c.Profiles["dev"] = db, home+"/workspaces", dev
	})

	lead := playLead(t, k)
	made := map[string]*testkit.Session{
		"format-2": lead, "child": lead.Child(1), "files": playFiles(t, k, repository(t, home+"/project")), "adopted": playAdopted(t, k),
	}
	require.NoError(t, k.NewSession(agentruntime.SessionOptions{Name: "deleted", Cwd: "/"}).Delete(ctx))
	k.Reopen()
	for name, s := range made {
		var export bytes.Buffer
		require.NoError(t, s.Export(ctx, &export))
		write(name+".jsonl", export.Bytes())
	}
	require.NoError(t, k.Runtime.Close(ctx))

	draft := store.Batch{Session: "cut short", Draft: "draft", Events: event.List(&messages.UserMessage{Text: "half an import"})}
	draft.Events[0].Seq = 1
	require.NoError(t, db.Append(ctx, []store.Batch{draft})[0])
	// A search brings the index up to date.
	for _, index := range []store.Searcher{db.Store, db.other} {
		_, err := index.Search(ctx, &messages.SearchRequest{Query: "narwhal"})
		require.NoError(t, err)
	}
	var backup bytes.Buffer
	require.NoError(t, db.Backup(ctx, &backup))
	require.NoError(t, errors.Join(db.Close(), db.other.Close()))
	write("store.db", backup.Bytes())
	cutIntoPieces(t, filepath.Join(folder, "store.db"))
	dump, err := server.Dump("postgres")
	require.NoError(t, err)
	// Without its comments and psql's own commands, any client can run it.
	write("postgres.sql", regexp.MustCompile(`(?m)^(--.*|\\.*)?\n`).ReplaceAll(dump, nil))
}

// cutIntoPieces stores the largest row as one of over 1 MiB would be, and keeps the file small.
func cutIntoPieces(t *testing.T, path string) {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec(`CREATE TEMP TABLE largest AS SELECT * FROM events ORDER BY length(data) DESC LIMIT 1;
		INSERT INTO pieces SELECT session, first_seq, 0, substr(data, 1, 100) FROM largest;
		INSERT INTO pieces SELECT session, first_seq, 1, substr(data, 101) FROM largest;
		UPDATE events SET data = x'' WHERE (session, first_seq) IN (SELECT session, first_seq FROM largest)`)
	require.NoError(t, errors.Join(err, db.Close()))
}

func playLead(t *testing.T, k *testkit.Kit) *testkit.Session {
	ctx := t.Context()
	created, err := k.Runtime.NewSession(agentruntime.WithKey(ctx, "create"), options())
	require.NoError(t, err)
	s := k.Probe(created)
	s.Prompt("remember #apple").RequireCompleted()
	require.NoError(t, s.Rename(agentruntime.WithKey(ctx, "rename"), "format-2"))
	require.NoError(t, s.Set(ctx, agentruntime.Change{
		Allow: []string{"make test"}, Labels: map[string]string{"team": "infra"},
		Instructions: new("be brief"), BudgetTokens: new(uint64(100_000)), RequestTimeout: new(time.Hour),
	}))

	k.Agent.Next(testkit.PromptWith("paint it"),
		testkit.Question(&messages.QuestionAsked{Text: "Which colour?", Fields: []*messages.QuestionField{
			{Name: "colour", Type: "string", Required: true, Choices: []*messages.Choice{{Value: "red"}, {Value: "teal"}}},
		}}))
	run := s.Prompt("paint it")
	require.NoError(t, s.Answer(ctx, s.Expect(&messages.QuestionAsked{}).GetSeq(), map[string]any{"colour": "teal"}))
	run.RequireCompleted()

	k.Agent.Next(testkit.PromptWith("fix it"),
		testkit.AskToRun("make test"),
		testkit.Send(&messages.ToolCall{Id: "test", Title: "make test", Kind: "execute", Status: "in_progress", Command: "make test"}),
		testkit.Send(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{Id: "test", Status: "completed", Output: longOutput}}}),
		testkit.Spend(100, 10, 0.25), testkit.Say(`{"fixed": true}`))
	s.Prompt("fix it", agentruntime.Key("once"), agentruntime.Until("echo passed"), agentruntime.Schema(`{"type": "object"}`)).RequireCompleted()

	k.Agent.Next(testkit.PromptWith("lead it"), testkit.UseTool("delegate", map[string]any{"profile": "aide", "task": "count them"}))
	counting := k.Agent.Hold(testkit.PromptWith("count them"), testkit.Spend(10, 1, 0.125), testkit.Pause(), testkit.Say("seven walruses"))
	run = s.Prompt("lead it", agentruntime.CarryOn())
	s.Expect(&messages.RunWaiting{})
	counting.Reached()
	counting.Release()
	run.RequireCompleted()

	k.Agent.Act(s.ID(), testkit.CallTool("execute", "serve"))
	s.Expect(&messages.BackgroundWork{Active: true})
	s.Stop()
	k.Agent.Next(testkit.Prompt, testkit.Fail(fault.New(fault.AgentError, "it is stuck")))
	s.Prompt("try").RequireFailed(fault.AgentError)
	s.Prompt("try again").RequireCompleted()
	return s
}

func playFiles(t *testing.T, k *testkit.Kit, repository string) *testkit.Session {
	s := k.NewSession(agentruntime.SessionOptions{Name: "files", Profile: "dev", Cwd: repository})
	for _, greeting := range []string{"hello world\n", "goodbye\n"} {
		k.Agent.Next(testkit.Prompt, testkit.WriteFile("greet.txt", greeting))
		s.Prompt("edit the greeting").RequireCompleted()
	}
	_, err := s.Rewind(t.Context(), agentruntime.RewindOptions{})
	require.NoError(t, err)
	return s
}

func playAdopted(t *testing.T, k *testkit.Kit) *testkit.Session {
	k.Agent.Converse("/", "begun-elsewhere", "what is a narwhal?", "a whale")
	s, err := k.Runtime.Adopt(t.Context(), "begun-elsewhere", agentruntime.SessionOptions{Name: "adopted", Agent: testkit.AgentName, Cwd: "/", Instructions: longInstructions})
	require.NoError(t, err)
	return k.Probe(s)
}
