package sqlite

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/store"
)

// addNote is a made-up migration, which would fail if it ran twice.
const addNote = "ALTER TABLE sessions ADD COLUMN note TEXT; UPDATE sessions SET note = 'upgraded'"

// snapshot hashes the files in dir, but for the lock and the shared memory, which hold no data.
func snapshot(t *testing.T, dir string) map[string][sha256.Size]byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	sums := map[string][sha256.Size]byte{}
	for _, entry := range entries {
		if name := entry.Name(); name != lockName && !strings.HasSuffix(name, "-shm") {
			data, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			sums[name] = sha256.Sum256(data)
		}
	}
	return sums
}

func requireRefused(t *testing.T, dir string, want ...string) error {
	t.Helper()
	before := snapshot(t, dir)
	_, err := Open(t.Context(), dir)
	for _, text := range append(want, filepath.Join(dir, databaseName)) {
		require.ErrorContains(t, err, text)
	}
	require.Equal(t, before, snapshot(t, dir))
	return err
}

// storeWithSession returns the folder of a closed store whose session "a" has three events.
func storeWithSession(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	s := mustOpen(t, dir)
	mustAppend(t, s, batch("a", 1, 3))
	require.NoError(t, s.Close())
	return dir
}

// crashImage copies an open store's files, as a crash would leave them.
func crashImage(t *testing.T, s *Store) string {
	t.Helper()
	dir := t.TempDir()
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(s.path + suffix)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, databaseName+suffix), data, 0o600))
	}
	return dir
}

// createInFormat1 stores sessions as the version that wrote format 1 did.
func createInFormat1(t *testing.T, old *Store, batches ...store.Batch) {
	t.Helper()
	require.NoError(t, old.update(t.Context(), func(c *conn) error {
		for _, b := range batches {
			w, err := rows.Prepare(b)
			require.NoError(t, err)
			var num int64
			_, err = c.first("INSERT INTO sessions VALUES (NULL, ?, ?, 0, ?, 0, 0, 0) RETURNING num", []any{b.Session, b.Info.GetName(), len(b.Events)}, &num)
			require.NoError(t, err)
			require.NoError(t, c.exec(insertEntry, num, w.SealedIdentity, w.SealedInfo))
			for key, value := range b.Info.GetLabels() {
				require.NoError(t, c.exec("INSERT INTO labels VALUES (?, ?, ?)", key, value, b.Info.GetName()))
			}
			require.NoError(t, c.writeLog(num, w))
		}
		return nil
	}))
}

func TestUpgradeRunsOnceAndKeepsSessions(t *testing.T) {
	dir := storeWithSession(t)
	for range 2 {
		s, err := open(t.Context(), dir, append(migrations(), addNote))
		require.NoError(t, err)
		require.Equal(t, "upgraded", ask(t, s, "SELECT note FROM sessions"))
		require.Equal(t, fmt.Sprint(len(migrations())+1), ask(t, s, "PRAGMA user_version"))
		requireLength(t, s, "a", 3)
		require.NoError(t, s.Close())
	}
}

func TestFailedUpgradeUndoesEveryStep(t *testing.T) {
	dir := storeWithSession(t)
	before := snapshot(t, dir)

	_, err := open(t.Context(), dir, append(migrations(), addNote, "DELETE FROM events; DELETE FROM missing"))

	require.ErrorContains(t, err, "no such table: missing")
	require.ErrorContains(t, err, "can still use the database")
	require.Equal(t, before, snapshot(t, dir))
	requireLength(t, mustOpen(t, dir), "a", 3)
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	dir := storeWithSession(t)
	newer, err := open(t.Context(), dir, append(migrations(), addNote))
	require.NoError(t, err)
	// Here the new format number is in the write-ahead log alone.
	crashed := crashImage(t, newer)
	require.NoError(t, newer.Close())

	for _, dir := range []string{dir, crashed} {
		require.ErrorIs(t, requireRefused(t, dir, "upgrade agentruntime"), ErrNewerFormat)
	}
}

func TestAnotherProgramsDatabaseIsRefusedUntouched(t *testing.T) {
	for _, script := range []string{
		"CREATE TABLE notes (text)",
		"PRAGMA journal_mode = WAL; CREATE TABLE notes (text)",
		"PRAGMA application_id = 7",
		"PRAGMA user_version = 1",
		"PRAGMA user_version = 99",
	} {
		dir := t.TempDir()
		other, err := openPool(t.Context(), filepath.Join(dir, databaseName), commonOptions, 1)
		require.NoError(t, err)
		c := <-other.idle
		require.NoError(t, c.exec(script))
		other.idle <- c
		require.NoError(t, other.close())

		require.ErrorIs(t, requireRefused(t, dir, "move it away"), errForeign, script)
	}
}

func TestFileThatIsNoDatabaseIsRefusedUntouched(t *testing.T) {
	for _, text := range []string{"\n", "notes", strings.Repeat("some notes\n", 1000)} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, databaseName), []byte(text), 0o600))
		require.Error(t, requireRefused(t, dir, "database", "move it"))
	}
}

func TestCrashDuringTheFirstOpenIsHarmless(t *testing.T) {
	empty, withoutTables := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(empty, databaseName), nil, 0o600))
	s, err := open(t.Context(), withoutTables, nil)
	require.NoError(t, err)
	require.NoError(t, s.Close())

	for _, dir := range []string{empty, withoutTables} {
		mustAppend(t, mustOpen(t, dir), batch("a", 1, 1))
	}
}

func TestFormat1IsUpgradedOnlyOnceItsRuntimeHasGoneAndIsThenClosedToIt(t *testing.T) {
	dir, released := t.TempDir(), migrations()[:1]
	old, err := open(t.Context(), dir, released)
	require.NoError(t, err)
	_, err = Open(t.Context(), dir)
	require.ErrorIs(t, err, ErrLocked)
	createInFormat1(t, old, batch("a", 1, 3))
	require.Equal(t, "1", ask(t, old, "PRAGMA user_version"))
	crashed := crashImage(t, old)
	require.NoError(t, old.Close())

	for _, dir := range []string{dir, crashed} {
		s := mustOpen(t, dir)
		require.Equal(t, "2", ask(t, s, "PRAGMA user_version"))
		requireLength(t, s, "a", 3)
		require.NoError(t, s.Close())
		_, err = open(t.Context(), dir, released)
		require.ErrorIs(t, err, ErrNewerFormat)
	}
}
