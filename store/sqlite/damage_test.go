package sqlite

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestChangedByteOnDiskIsAnErrorThatNamesTheEvent(t *testing.T) {
	dir := storeWithSession(t)
	path := filepath.Join(dir, databaseName)
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.Replace(data, []byte("words"), []byte("worms"), 1), 0o600))

	events, err := mustOpen(t, dir).Read(t.Context(), "a", store.Range{})

	require.Empty(t, events)
	for _, want := range []string{path, `session "a", event 1`, "checksum", "backup"} {
		require.ErrorContains(t, err, want)
	}
}

func TestLostRowIsAnErrorInBothDirections(t *testing.T) {
	for lost := 1; lost <= 3; lost++ {
		s := mustOpen(t, t.TempDir())
		mustAppend(t, s, batch("a", 1, 1), batch("a", 2, 2), batch("a", 3, 3))
		mustExec(t, s, "DELETE FROM events WHERE first_seq = ?", lost)
		for _, r := range []store.Range{{}, {Backward: true}} {
			_, err := s.Read(t.Context(), "a", r)
			require.ErrorIs(t, err, rows.ErrDamaged)
			require.ErrorContains(t, err, fmt.Sprintf("event %d: it is missing", lost))
		}
	}
}

func TestDamagedCheckpointIsLeftOut(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	b := batch("a", 1, 3)
	b.Checkpoint = []byte("checkpoint")
	mustAppend(t, s, b)
	mustExec(t, s, "UPDATE checkpoints SET data = substr(data, 2)")

	claim, err := s.Claim(t.Context(), "a")

	require.NoError(t, err)
	require.Equal(t, store.Claim{Epoch: 1, LastSeq: 3}, claim)
}

func TestDamagedEntryIsListedAsFailedAndCanBeDeleted(t *testing.T) {
	for _, damage := range []string{"UPDATE sessions SET info = substr(info, 2)", "UPDATE sessions SET info = NULL", "UPDATE sessions SET info = NULL; DELETE FROM entries"} {
		s := mustOpen(t, storeWithSession(t))
		mustExec(t, s, damage)
		mustAppend(t, s, batch("b", 1, 1))

		found, err := s.Find(t.Context(), "a")
		require.NoError(t, err)
		require.ErrorContains(t, found.GetExecution().GetCause(), `the index entry of session "a"`)
		list, err := s.List(t.Context(), store.Query{})
		require.NoError(t, err)
		require.Len(t, list, 2)
		require.Equal(t, "a", list[0].GetName())
		require.Error(t, list[0].GetExecution().GetCause())
		require.Nil(t, list[1].GetExecution())
		require.NoError(t, s.Delete(t.Context(), found.GetId(), 0))
	}
}

func TestAShortInfoStandsInForALostEntry(t *testing.T) {
	s := mustOpen(t, storeWithSession(t))
	mustExec(t, s, "DELETE FROM entries")
	found, err := s.Find(t.Context(), "a")
	require.NoError(t, err)
	require.Nil(t, found.GetExecution())

	next := batch("a", 4, 4)
	next.Events[0].Payload = &messages.Event_LabelsChanged{}
	next.Info = &messages.SessionInfo{Labels: map[string]string{"team": "red"}}
	mustAppend(t, s, next)

	list, err := s.List(t.Context(), store.Query{Labels: next.Info.GetLabels()})
	require.NoError(t, err)
	require.Len(t, list, 1)
	require.Nil(t, list[0].GetExecution())
}

func TestNextInfoMendsADamagedEntry(t *testing.T) {
	for _, damage := range []string{"UPDATE sessions SET info = x'00'; UPDATE entries SET identity = x'00'", "UPDATE sessions SET info = NULL; DELETE FROM entries"} {
		s := mustOpen(t, storeWithSession(t))
		mustExec(t, s, damage)
		next := batch("a", 4, 4)
		next.Info = &messages.SessionInfo{Agent: "codex", Labels: map[string]string{"team": "red"}}
		mustAppend(t, s, next)

		found, err := s.Find(t.Context(), "a")

		require.NoError(t, err)
		require.Nil(t, found.GetExecution())
		require.Equal(t, "codex", found.GetAgent())
		require.Equal(t, next.Info.GetLabels(), found.GetLabels())
	}
}

func TestDamagedSessionFailsNoOtherInItsGroup(t *testing.T) {
	s := mustOpen(t, storeWithSession(t))
	// The head now points before a row that exists, so the write fails half way.
	mustExec(t, s, "INSERT INTO events SELECT session, 4, data FROM events")

	errs := s.Append(t.Context(), []store.Batch{batch("b", 1, 1), batch("a", 4, 4), batch("c", 1, 1)})

	require.NoError(t, errs[0])
	require.ErrorContains(t, errs[1], s.path)
	require.NoError(t, errs[2])
	requireLength(t, s, "a", 3)
	requireLength(t, s, "b", 1)
	requireLength(t, s, "c", 1)
}

func TestTruncatedDatabaseIsRefusedUntouched(t *testing.T) {
	for _, size := range []int64{50, 4096, 10_000} {
		dir := storeWithSession(t)
		require.NoError(t, os.Truncate(filepath.Join(dir, databaseName), size))
		require.Error(t, requireRefused(t, dir, "backup"))
	}
}

func TestLogWithoutItsDatabaseIsKept(t *testing.T) {
	dir := crashImage(t, mustOpen(t, t.TempDir()))
	require.NoError(t, os.Remove(filepath.Join(dir, databaseName)))
	require.ErrorIs(t, requireRefused(t, dir, "-wal"), rows.ErrDamaged)
}

func TestFullDiskFailsTheGroupAndTheRetrySucceeds(t *testing.T) {
	s := mustOpen(t, storeWithSession(t))
	// SQLite treats this limit as it does a full disk.
	mustExec(t, s, "PRAGMA max_page_count = 1")
	rival := batch("c", 1, 1)
	rival.Info.Name = "b"
	group := []store.Batch{batch("b", 1, 1), rival, batch("a", 4, 5000)}

	for _, err := range s.Append(t.Context(), group) {
		for _, want := range []string{s.path, "disk is full", "free some disk space"} {
			require.ErrorContains(t, err, want)
		}
	}
	requireLength(t, s, "a", 3)
	require.Equal(t, "1", ask(t, s, "SELECT count(*) FROM sessions"))

	mustExec(t, s, "PRAGMA max_page_count = 1000000")
	mustAppend(t, s, group[0], group[2])
	requireLength(t, s, "a", 5000)
}
