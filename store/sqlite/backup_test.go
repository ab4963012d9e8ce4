package sqlite

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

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

func TestNoDraftOfABackupIsLeft(t *testing.T) {
	dir := storeWithSession(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, draftPrefix+"of-a-crash"), nil, 0o600))
	s := mustOpen(t, dir)
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())

	require.NoError(t, s.Backup(t.Context(), io.Discard))
	require.ErrorIs(t, s.Backup(t.Context(), writer), io.ErrClosedPipe)

	drafts, err := fs.Glob(os.DirFS(dir), draftPrefix+"*")
	require.NoError(t, err)
	require.Empty(t, drafts)
}
