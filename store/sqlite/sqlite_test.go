package sqlite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/storetest"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(writerDirVariable); dir != "" {
		writeUntilKilled(dir)
	}
	goleak.VerifyTestMain(m)
}

func TestStorePassesTheSuite(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return mustOpen(t, t.TempDir()) })
}

func mustOpen(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// batch holds events from first to last. A creating one names the session after its id.
func batch(id string, first, last uint64) store.Batch {
	b := store.Batch{Session: id}
	for seq := first; seq <= last; seq++ {
		b.Events = append(b.Events, &messages.Event{
			Seq: seq, Run: 1, Attempt: 1, Time: &timestamppb.Timestamp{Seconds: 1_700_000_000, Nanos: 123_456_789},
			Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: "a few words of a reply"}},
		})
	}
	if first == 1 {
		b.Info = &messages.SessionInfo{Id: id, Name: id}
	}
	return b
}

func mustAppend(t testing.TB, s *Store, batches ...store.Batch) {
	t.Helper()
	for _, err := range s.Append(t.Context(), batches) {
		require.NoError(t, err)
	}
}

func mustExec(t testing.TB, s *Store, query string, args ...any) {
	t.Helper()
	require.NoError(t, s.update(t.Context(), func(c *conn) error { return c.exec(query, args...) }))
	s.recent.clear()
}

func ask(t testing.TB, s *Store, query string) (answer string) {
	t.Helper()
	require.NoError(t, s.update(t.Context(), func(c *conn) error {
		_, err := c.first(query, nil, &answer)
		return err
	}))
	return answer
}

func requireLength(t testing.TB, s *Store, id string, want int) {
	t.Helper()
	events, err := s.Read(t.Context(), id, store.Range{Bytes: 1 << 30})
	require.NoError(t, err)
	require.Len(t, events, want)
}

func TestSessionsOutliveTheStoreInAnyFolder(t *testing.T) {
	names := []string{"two words", "a#b", "100%", "%41", "a&mode=memory", "日本語", "it's"}
	if runtime.GOOS != "windows" {
		names = append(names, "what?mode=memory", "file:x", `back\slash`)
	}
	for _, name := range names {
		parent := t.TempDir()
		dir := filepath.Join(parent, name, "nested")
		s := mustOpen(t, dir)
		b := batch("a", 1, 3)
		b.Epoch, b.Checkpoint = 4, []byte("checkpoint")
		mustAppend(t, s, b)
		require.NoError(t, s.Close())
		require.Len(t, snapshot(t, dir), 1, "closing leaves the database alone")
		made, err := os.ReadDir(parent)
		require.NoError(t, err)
		require.Len(t, made, 1, name)

		s = mustOpen(t, dir)
		requireLength(t, s, "a", 3)
		claim, err := s.Claim(t.Context(), "a")
		require.NoError(t, err)
		require.Equal(t, store.Claim{Epoch: 5, LastSeq: 3, Checkpoint: b.Checkpoint}, claim)
	}
}

func TestRelativeFolderIsInTheWorkingDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	mustOpen(t, "state")
	require.FileExists(t, filepath.Join("state", databaseName))
}

func TestUnusableFolderIsRefused(t *testing.T) {
	_, err := Open(t.Context(), "")
	require.ErrorContains(t, err, "no folder")

	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err = Open(t.Context(), file)
	require.ErrorContains(t, err, file)
	require.ErrorContains(t, err, "is a folder that this user can write to")
}

func TestCommitsAreSyncedToAWriteAheadLog(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	require.Equal(t, "wal", ask(t, s, "PRAGMA journal_mode"))
	require.Equal(t, "2", ask(t, s, "PRAGMA synchronous"))
}

func TestWriteInProgressBlocksNoReader(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	mustAppend(t, s, batch("a", 1, 3))
	require.NoError(t, s.update(t.Context(), func(c *conn) error {
		require.NoError(t, c.exec("DELETE FROM events"))
		requireLength(t, s, "a", 3)
		return nil
	}))
}

func TestCancellingEndsTheWaitForTheWriter(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	require.NoError(t, s.update(t.Context(), func(*conn) error {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		require.ErrorIs(t, s.Append(ctx, []store.Batch{batch("a", 1, 1)})[0], context.Canceled)
		return nil
	}))
}

func TestCloseKeepsWhatWasAcknowledgedAndFailsLaterCalls(t *testing.T) {
	dir := t.TempDir()
	s := mustOpen(t, dir)
	mustAppend(t, s, batch("a", 1, 1))
	closed := make(chan error)
	go func() { closed <- s.Close() }()
	last := uint64(1)
	for ; ; last++ {
		if err := s.Append(t.Context(), []store.Batch{batch("a", last+1, last+1)})[0]; err != nil {
			require.ErrorIs(t, err, errClosed)
			break
		}
	}
	require.NoError(t, <-closed)
	_, err := s.Find(t.Context(), "a")
	require.ErrorIs(t, err, errClosed)
	requireLength(t, mustOpen(t, dir), "a", int(last))
}

func TestDeleteEmptiesEveryTable(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	b := batch("a", 1, 3)
	b.Info.Labels, b.Checkpoint = map[string]string{"k": "v"}, []byte("checkpoint")
	b.Events[0].Payload = &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Key: "key"}}
	b.Events[2].Payload = &messages.Event_CommandDone{CommandDone: &messages.CommandDone{Key: "key"}}
	mustAppend(t, s, b)
	require.NoError(t, s.indexing.run(t.Context()))
	// The feed keeps the deletion, and the full-text index has rows of its own, so its terms are counted.
	mustExec(t, s, "CREATE VIRTUAL TABLE terms USING fts5vocab (passage_index, instance)")
	count := ask(t, s, `SELECT group_concat('(SELECT count(*) FROM ' || name || ')', ' + ') FROM sqlite_schema
		WHERE type = 'table' AND name != 'changes' AND name NOT LIKE 'passage_index%'`)
	// Six rows of the session, one of its command, and two passages with seven terms.
	require.Equal(t, "16", ask(t, s, fmt.Sprint("SELECT ", count)))

	require.NoError(t, s.Delete(t.Context(), "a", 0))
	require.NoError(t, s.erasing.run(t.Context()))
	require.Equal(t, "0", ask(t, s, fmt.Sprint("SELECT ", count)))
}
