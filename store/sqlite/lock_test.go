package sqlite

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

const (
	writerDirVariable = "SQLITE_TEST_WRITER_DIR"
	writerBatch       = 2000 // more than one row holds
)

// writeUntilKilled is a child process. It prints the log's length after each commit.
func writeUntilKilled(dir string) {
	s, err := Open(context.Background(), dir)
	for last := uint64(writerBatch); err == nil; last += writerBatch {
		if err = s.Append(context.Background(), []store.Batch{batch("a", last-writerBatch+1, last)})[0]; err == nil {
			_, err = fmt.Println(last)
		}
	}
	panic(err)
}

func TestSecondStoreOnAFolderIsRefusedUntilTheFirstCloses(t *testing.T) {
	dir := t.TempDir()
	first := mustOpen(t, dir)
	for range 2 {
		_, err := Open(t.Context(), dir)
		require.ErrorIs(t, err, ErrLocked)
		require.ErrorContains(t, err, filepath.Join(dir, lockName))
		require.ErrorContains(t, err, "stop that one")
	}
	mustAppend(t, first, batch("a", 1, 1))
	require.NoError(t, first.Close())
	requireLength(t, mustOpen(t, dir), "a", 1)
}

func TestKilledProcessLeavesNoLockAndLosesNoCommit(t *testing.T) {
	dir := t.TempDir()
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self)
	child.Env, child.Stderr = append(os.Environ(), writerDirVariable+"="+dir), os.Stderr
	out, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())

	acknowledged := 0
	for lines := bufio.NewScanner(out); lines.Scan(); {
		acknowledged, err = strconv.Atoi(lines.Text())
		require.NoError(t, err)
		if acknowledged == 3*writerBatch {
			_, err = Open(t.Context(), dir)
			require.ErrorIs(t, err, ErrLocked)
			require.NoError(t, child.Process.Kill())
		}
	}
	require.Error(t, child.Wait())
	require.GreaterOrEqual(t, acknowledged, 3*writerBatch)

	s := mustOpen(t, dir)
	claim, err := s.Claim(t.Context(), "a")
	require.NoError(t, err)
	require.Contains(t, []int{acknowledged, acknowledged + writerBatch}, int(claim.LastSeq))
	requireLength(t, s, "a", int(claim.LastSeq))
}

func TestDatabaseHeldByAnotherProgramFailsWritesOnly(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	mustAppend(t, s, batch("a", 1, 1))
	mustExec(t, s, "PRAGMA busy_timeout = 0")
	other, err := openPool(t.Context(), s.path, commonOptions, 1)
	require.NoError(t, err)

	require.NoError(t, other.transact(t.Context(), beginWrite, func(*conn) error {
		err := s.Append(t.Context(), []store.Batch{batch("a", 2, 2)})[0]
		require.ErrorContains(t, err, s.path)
		require.ErrorContains(t, err, "close the other program")
		requireLength(t, s, "a", 1)
		return nil
	}))

	require.NoError(t, other.close())
	mustAppend(t, s, batch("a", 2, 2))
}
