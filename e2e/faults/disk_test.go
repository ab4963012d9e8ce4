//go:build e2e && linux

package faults

import (
	"bytes"
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite"
)

const quickRetry = "[limits]\nstore_retry = '200ms'"

// onSmallDisk puts the server's home on a file system of its own. Only the test's own
// goroutine and the processes that it starts can see that. Such a test is not parallel: the
// end of its thread would kill any server that another test had started from it.
func onSmallDisk(t *testing.T) *world {
	w := newWorld(t, "")
	runtime.LockOSThread() // for good, so that the thread ends with the test
	require.NoError(t, unix.Unshare(unix.CLONE_NEWNS))
	require.NoError(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	require.NoError(t, unix.Mount("tmpfs", w.State, "tmpfs", 0, "size=16m,mode=700"))
	t.Cleanup(func() { assert.NoError(t, unix.Unmount(w.State, unix.MNT_DETACH)) })
	w.configure(quickRetry)
	w.Serve(t)
	w.create("s")
	w.prompt("before")
	return w
}

// fill uses up the disk but for the given bytes, and returns how to free it.
func (w *world) fill(spare int64) (free func()) {
	ballast, err := os.Create(filepath.Join(w.State, "ballast"))
	require.NoError(w.t, err)
	size, err := io.Copy(ballast, endless{})
	require.ErrorIs(w.t, err, unix.ENOSPC)
	require.NoError(w.t, ballast.Truncate(size-spare))
	require.NoError(w.t, ballast.Close())
	return func() { require.NoError(w.t, os.Remove(ballast.Name())) }
}

// requireWorking checks that s has its history, no open run, and an agent that answers.
func (w *world) requireWorking() (history string) {
	w.t.Helper()
	require.Contains(w.t, w.prompt("after"), "done")
	events := w.Run(w.t, "events", "s", "--json")
	require.Equal(w.t, strings.Count(events, `"userMessage"`), strings.Count(events, `"runEnded"`))
	history = w.Run(w.t, "history", "s")
	require.Contains(w.t, history, "before")
	return history
}

func TestAFullDiskRefusesAPromptAndLosesNothing(t *testing.T) {
	w := onSmallDisk(t)
	free := w.fill(0)
	output, status := w.try(strings.NewReader(strings.Repeat("refused ", 1<<20)), "prompt", "s", "-")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "free some disk space")
	assert.Contains(t, w.Run(t, "history", "s"), "before", "what is stored can still be read")

	free()
	assert.NotContains(t, w.requireWorking(), "refused")
	ledger, err := os.ReadFile(w.ledger())
	require.NoError(t, err)
	assert.NotContains(t, string(ledger), "refused")
}

func TestADiskThatFillsDuringATurnEndsIt(t *testing.T) {
	w := onSmallDisk(t)
	free := w.fill(1 << 20)
	output, status := w.try(nil, "prompt", "s", "@tools 20000")
	assert.Equal(t, 1, status)
	assert.Contains(t, output[max(0, len(output)-1000):], "free some disk space")
	free()
	w.requireWorking()
}

func TestAServerThatStartsOnAFullDiskServesOrSaysWhy(t *testing.T) {
	w := onSmallDisk(t)
	w.Run(t, "shutdown")
	require.NoError(t, w.Server.Wait())
	w.Server = nil
	free := w.fill(0)
	assert.Regexp(t, "free (some disk )?space", w.fails("prompt", "s", "refused"))
	w.Run(t, "shutdown")

	free()
	w.Serve(t)
	w.requireWorking()
}

func (w *world) database() string {
	paths, err := filepath.Glob(filepath.Join(w.State, "*.db"))
	require.NoError(w.t, err)
	require.Len(w.t, paths, 1)
	return paths[0]
}

func TestALockedDatabaseIsNamedAndWorksOnceFree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, quickRetry)
	w.Serve(t)
	w.create("s")
	w.prompt("before")
	other, err := sql.Open("sqlite", w.database())
	require.NoError(t, err)
	other.SetMaxOpenConns(1)
	_, err = other.ExecContext(w.ctx, "BEGIN IMMEDIATE")
	require.NoError(t, err)

	assert.Contains(t, w.fails("prompt", "s", "refused"), "close the other program")
	require.NoError(t, other.Close())
	assert.NotContains(t, w.requireWorking(), "refused")
}

func TestADamagedDatabaseIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	w := serving(t)
	w.prompt("before")
	w.Run(t, "shutdown")
	require.NoError(t, w.Server.Wait())
	w.Server = nil
	path := w.database()
	sound, err := os.ReadFile(path)
	require.NoError(t, err)

	for name, damaged := range map[string][]byte{
		"overwritten": bytes.Repeat([]byte("junk"), len(sound)/4),
		"cut short":   sound[:len(sound)/2+100],
	} {
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		output := w.fails("history", "s")
		assert.Contains(t, output, path, name)
		assert.Contains(t, output, "backup", name)
		w.Run(t, "shutdown")
		now, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(damaged, now), "the %s file was changed", name)
	}
	require.NoError(t, os.WriteFile(path, sound, 0o600))
	w.Serve(t)
	w.requireWorking()
}

func TestAWorkingFolderThatIsGoneIsNamedAndMayComeBack(t *testing.T) {
	t.Parallel()
	w := serving(t)
	w.prompt("before")
	require.NoError(t, os.Remove(w.Work))
	assert.Contains(t, w.fails("prompt", "s", "with the agent live"), w.Work)
	w.Run(t, "park", "s")
	assert.Contains(t, w.fails("prompt", "s", "with no agent"), w.Work)
	assert.Contains(t, w.fails("reset", "s"), w.Work)
	assert.Contains(t, w.Run(t, "history", "s"), "before")

	require.NoError(t, os.Mkdir(w.Work, 0o700))
	w.requireWorking()
}
