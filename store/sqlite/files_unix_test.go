//go:build unix

package sqlite

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheOwnerCanReadTheFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	mustAppend(t, mustOpen(t, dir), batch("a", 1, 1))

	for name, want := range map[string]fs.FileMode{
		".": 0o700, lockName: 0o600, databaseName: 0o600, databaseName + "-wal": 0o600, databaseName + "-shm": 0o600,
	} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm(), name)
	}
}

func TestReadOnlyFolderOrFileIsRefusedWithTheRemedy(t *testing.T) {
	// Permissions do not bind root.
	if os.Geteuid() == 0 {
		const nobody = 65534
		t.Setenv("GOTMPDIR", "/tmp")
		require.NoError(t, syscall.Seteuid(nobody))
		t.Cleanup(func() { require.NoError(t, syscall.Seteuid(0)) })
	}
	for _, path := range []struct{ dir, name string }{
		{t.TempDir(), "."}, {storeWithSession(t), "."}, {storeWithSession(t), databaseName},
	} {
		readOnly := filepath.Join(path.dir, path.name)
		require.NoError(t, os.Chmod(readOnly, 0o500))
		require.Error(t, requireRefused(t, path.dir, "writable by this user"))

		require.NoError(t, os.Chmod(readOnly, 0o700))
		mustAppend(t, mustOpen(t, path.dir), batch("b", 1, 1))
	}
}
