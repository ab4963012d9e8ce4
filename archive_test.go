package agentruntime_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func exported(t *testing.T, s *agentruntime.Session) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, s.Export(t.Context(), &file))
	return file.Bytes()
}

func imported(t *testing.T, k *testkit.Kit, file []byte, name string) *testkit.Session {
	t.Helper()
	s, err := k.Runtime.Import(k.Context(), bytes.NewReader(file), agentruntime.ImportOptions{Name: name})
	require.NoError(t, err)
	return k.Probe(s)
}

func requireSameMessages[M proto.Message](t *testing.T, want, got []M) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		require.True(t, proto.Equal(want[i], got[i]), "want %v\ngot %v", want[i], got[i])
	}
}

func TestAnImportElsewhereKeepsItsNameSettingsAndConversation(t *testing.T) {
	options := chosenOptions()
	options.Name, options.Labels = "fix ci", map[string]string{"team": "infra"}
	source := afterOneTurn(testkit.New(t), options)
	k := testkit.New(t)
	k.Agent.Next(testkit.NewSession, testkit.UseID("elsewhere"))

	s := imported(t, k, exported(t, source.Session), "")

	require.Equal(t, "fix ci", s.Name())
	require.Equal(t, options.Labels, s.Info().GetLabels())
	requireSameMessages(t, collect(t, source.History(t.Context())), collect(t, s.History(t.Context())))
	require.Empty(t, k.Agent.Calls())
	k.Reopen()
	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())
	only(t, s, &messages.TransferRecorded{Reason: resumeFailed})
}

func TestAnImportBesideItsSourceNeverSharesItsNativeSession(t *testing.T) {
	k := testkit.New(t)
	source := liveSession(k)
	file := exported(t, source.Session)
	source.Prompt("and #pear").RequireCompleted()

	s := imported(t, k, file, "copy")

	require.Equal(t, chosen+" #apple #plum", s.Prompt("and #plum").RequireCompleted())
	require.Equal(t, chosen+" #apple #pear", source.Prompt("go on").RequireCompleted())
	require.NotEqual(t, source.Info().GetNativeId(), s.Info().GetNativeId())

	// From then on the native session is its own.
	require.NoError(t, s.Park(k.Context()))
	s.Mark()
	s.Prompt("go on").RequireCompleted()
	requireNoMove(s)
}

func TestAnImportRunsNothingThatWasOpenOrQueued(t *testing.T) {
	first := testkit.New(t)
	source := liveSession(first)
	first.Agent.Next(testkit.Prompt, testkit.Ask("execute", "deploy"))
	open, queued := source.Prompt("deploy it"), source.Prompt("and again", agentruntime.Key("once"))
	source.Expect(&messages.PermissionRequested{})
	k := testkit.New(t)

	s := imported(t, k, exported(t, source.Session), "")
	k.Reopen()

	require.Empty(t, s.Info().GetRuns())
	require.Empty(t, s.Info().GetRequests())
	require.Equal(t, open.ID(), only(t, s, &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_INTERRUPTED}).GetRun())
	again := s.Prompt("and again", agentruntime.Key("once")).RequireCancelled()
	require.Equal(t, queued.ID(), again.ID())
	require.Empty(t, k.Agent.Calls())
}

func TestAForkAndAnImportCanBeExportedInTurn(t *testing.T) {
	k := testkit.New(t)
	fork, err := liveSession(k).Fork(k.Context(), "fork", 0)
	require.NoError(t, err)

	s := imported(t, k, exported(t, imported(t, k, exported(t, fork), "once").Session), "twice")

	require.Equal(t, chosen+" #apple", s.Prompt("go on").RequireCompleted())
}

func TestARefusedImportLeavesNothing(t *testing.T) {
	k := testkit.New(t)
	source := liveSession(k)
	file := exported(t, source.Session)
	try := func(r io.Reader, options agentruntime.ImportOptions) error {
		_, err := k.Runtime.Import(k.Context(), r, options)
		require.Len(t, collect(t, k.Runtime.List(t.Context(), nil)), 1)
		return err
	}
	for code, options := range map[messages.FailureCode]agentruntime.ImportOptions{
		agentruntime.ErrConflict: {},
		agentruntime.ErrInvalid:  {Name: "copy", Cwd: filepath.Join(t.TempDir(), "gone")},
		agentruntime.ErrLimit:    {Name: strings.Repeat("n", 2000)},
		messages.FailureCode_FAILURE_CODE_FORBIDDEN: {
			Name: "copy", Check: func(context.Context, *messages.SessionInfo) error { return errors.New("not yours") },
		},
	} {
		requireCode(t, try(bytes.NewReader(file), options), code)
	}
	copied := agentruntime.ImportOptions{Name: "copy"}
	requireCode(t, try(bytes.NewReader(file[:len(file)-80]), copied), agentruntime.ErrInvalid)
	require.ErrorContains(t, try(io.MultiReader(bytes.NewReader(file), iotest.ErrReader(errors.New("unplugged"))), copied), "unplugged")
	k.Store.FailAppends(&messages.SessionImported{})
	requireCode(t, try(bytes.NewReader(file), copied), messages.FailureCode_FAILURE_CODE_STORE)
}

func TestACrashDuringAnImportLeavesNothing(t *testing.T) {
	file, k := exported(t, liveSession(testkit.New(t)).Session), testkit.New(t)
	commit, rt := k.Store.Hold(&messages.SessionImported{}), k.Runtime
	wait := k.Go(func(ctx context.Context) error {
		_, err := rt.Import(ctx, bytes.NewReader(file), agentruntime.ImportOptions{})
		return err
	})
	commit.Reached()

	k.Crash()
	commit.Release()

	require.Error(t, wait())
	require.Empty(t, collect(t, k.Runtime.List(t.Context(), nil)))
}

func TestAnImportWhoseCommitWasNotAcknowledgedSucceeds(t *testing.T) {
	k := testkit.New(t)
	file := exported(t, liveSession(k).Session)
	k.Store.LoseAcks(&messages.SessionImported{})
	require.Equal(t, "copy", imported(t, k, file, "copy").Name())
}

func TestABackupRestoresEverySessionAsItWas(t *testing.T) {
	agent, restored := testkit.NewAgent(t), t.TempDir()
	rt := openOn(t, t.TempDir(), agent)
	s, err := rt.NewSession(t.Context(), agentruntime.SessionOptions{Name: "s", Agent: testkit.AgentName})
	require.NoError(t, err)
	require.Contains(t, replyTo(t, s, "remember #apple"), "#apple")
	turn := agent.Hold(testkit.Prompt)
	_, err = s.Prompt(t.Context(), agentruntime.Text("work"))
	require.NoError(t, err)
	turn.Reached()

	var backup bytes.Buffer
	require.NoError(t, rt.Backup(t.Context(), &backup))
	require.NoError(t, s.Delete(t.Context()))
	require.NoError(t, os.WriteFile(filepath.Join(restored, "store.db"), backup.Bytes(), 0o600))

	s, err = openOn(t, restored, agent).Session(t.Context(), "s")
	require.NoError(t, err)
	require.Contains(t, replyTo(t, s, "go on"), "#apple")
}

func TestABackupOfAnotherStoreSaysWhatToUse(t *testing.T) {
	err := testkit.New(t).Runtime.Backup(t.Context(), io.Discard)
	require.Contains(t, failureOf(t, err, agentruntime.ErrInvalid).GetMessage(), "pg_dump")
}

func openOn(t *testing.T, dir string, agent *testkit.Agent) *agentruntime.Runtime {
	t.Helper()
	rt, err := agentruntime.Open(t.Context(), agentruntime.Config{
		Dir: dir, Agents: map[string]agentruntime.Agent{testkit.AgentName: {Provider: agent}},
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close(context.Background())) })
	return rt
}

func replyTo(t *testing.T, s *agentruntime.Session, text string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	run, err := s.Prompt(ctx, agentruntime.Text(text))
	require.NoError(t, err)
	result, err := run.Wait(ctx)
	require.NoError(t, err)
	return result.Reply
}
