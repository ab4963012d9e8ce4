package sqlite

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

func TestBackupDuringCommitsIsOfOneMoment(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	mustAppend(t, s, batch("a", 1, 1), batch("b", 1, 1))
	var writing sync.WaitGroup
	writing.Go(func() {
		for seq := uint64(2); seq < 50; seq++ {
			assert.Equal(t, []error{nil, nil}, s.Append(t.Context(), []store.Batch{batch("a", seq, seq), batch("b", seq, seq)}))
		}
	})
	var backup bytes.Buffer
	err := s.Backup(t.Context(), &backup)
	writing.Wait()
	require.NoError(t, err)

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, databaseName), backup.Bytes(), 0o600))
	restored := mustOpen(t, dir)
	count, err := restored.Count(t.Context())
	require.NoError(t, err)
	require.Equal(t, 2, count)
	a, err := restored.Find(t.Context(), "a")
	require.NoError(t, err)
	requireLength(t, restored, "a", int(a.GetLastSeq()))
	requireLength(t, restored, "b", int(a.GetLastSeq()))
}

func TestNoCopyOfABackupIsLeft(t *testing.T) {
	dir := storeWithSession(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, copyPrefix+"of-a-crash"), nil, 0o600))
	s := mustOpen(t, dir)
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())

	require.NoError(t, s.Backup(t.Context(), io.Discard))
	require.ErrorIs(t, s.Backup(t.Context(), writer), io.ErrClosedPipe)

	copies, err := fs.Glob(os.DirFS(dir), copyPrefix+"*")
	require.NoError(t, err)
	require.Empty(t, copies)
}

func TestStalledBackupsHoldOneCopyAndALaterOneStillEnds(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := mustOpen(t, dir)
		requireCopies := func(want int) {
			t.Helper()
			synctest.Wait()
			copies, err := fs.Glob(os.DirFS(dir), copyPrefix+"*")
			require.NoError(t, err)
			require.Len(t, copies, want)
		}
		var stalled []*io.PipeReader
		for seq := range uint64(5) {
			mustAppend(t, s, batch("a", seq+1, seq+1))
			r, w := io.Pipe()
			stalled = append(stalled, r)
			go func() { _ = w.CloseWithError(s.Backup(t.Context(), w)) }()
			requireCopies(1)
		}
		mustAppend(t, s, batch("a", 6, 6))

		var backup bytes.Buffer
		require.NoError(t, s.Backup(t.Context(), &backup))

		require.Equal(t, int64(2), s.backups.begun.Load(), "all that waited share the next copy")
		requireCopies(1)
		restored := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(restored, databaseName), backup.Bytes(), 0o600))
		requireLength(t, mustOpen(t, restored), "a", 6)
		_, err := io.ReadAll(stalled[0])
		require.ErrorIs(t, err, errOvertaken)
		for _, r := range stalled[1:] {
			resumed, err := io.ReadAll(r)
			require.NoError(t, err)
			require.True(t, bytes.Equal(backup.Bytes(), resumed))
		}
		requireCopies(0)
	})
}
