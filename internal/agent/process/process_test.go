//go:build unix

package process

import (
	"bufio"
	"context"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, config Config) *Process {
	t.Helper()
	config.Dir = t.TempDir()
	p, err := Start(config)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.Stop(t.Context(), 0)
		p.Release()
	})
	return p
}

func hostPath() []string { return []string{"PATH=" + os.Getenv("PATH")} }

func TestProgramGetsItsEnvironmentAndNotTheHosts(t *testing.T) {
	t.Setenv("HOST_ONLY", "1")
	for _, env := range [][]string{nil, {"PLAIN=a 'b' $c", "my-flag=x=y", "a.b="}} {
		output, err := io.ReadAll(start(t, Config{Command: []string{"/usr/bin/env"}, Env: env}).Stdout())
		require.NoError(t, err)
		require.Subset(t, strings.Split(string(output), "\n"), env)
		require.NotContains(t, string(output), "HOST_ONLY")
		require.NotContains(t, string(output), "CARRIED")
	}
}

func TestArgumentsAndInputArriveUntouched(t *testing.T) {
	p := start(t, Config{Command: []string{"sh", "-c", `printf '%s|' "$@"; head -n 1`, "sh", "$HOME; `x`", ""}, Env: hostPath()})
	_, err := io.WriteString(p.Stdin(), "first\n")
	require.NoError(t, err)
	output, err := io.ReadAll(p.Stdout())
	require.NoError(t, err)
	require.Equal(t, "$HOME; `x`||first\n", string(output))
}

func TestOutputWrittenBeforeDeathIsReadAfterIt(t *testing.T) {
	p := start(t, Config{Command: []string{"sh", "-c", `sleep 600 & echo $$; echo why >&2; exit 4`}, Env: hostPath()})
	<-p.Exited()
	output, err := io.ReadAll(p.Stdout())
	require.NoError(t, err)
	require.Equal(t, strconv.Itoa(p.group.id)+"\n", string(output))
	require.Equal(t, Exit{Status: "exit status 4", Code: 4, Stderr: "why\n"}, p.Exit())
}

func TestStopLeavesNoDescriptor(t *testing.T) {
	descriptors := func() int {
		entries, err := os.ReadDir("/dev/fd")
		require.NoError(t, err)
		return len(entries)
	}
	cycle := func() {
		p := start(t, Config{Command: []string{"cat"}, Env: hostPath()})
		p.Stop(context.Background(), termWait)
		p.Release()
	}
	cycle()
	before := descriptors()
	for range 5 {
		cycle()
	}
	require.Equal(t, before, descriptors())
}

func TestReaperThatDiedIsReplacedAndToldEveryGroup(t *testing.T) {
	reaper := &Reaper{}
	p := start(t, Config{Command: []string{"sh", "-c", "echo up; exec sleep 600"}, Env: hostPath(), Reaper: reaper})
	_, err := bufio.NewReader(p.Stdout()).ReadString('\n')
	require.NoError(t, err)

	reaper.mu.Lock()
	pid, replaced := reaper.pid, reaper.replaced
	reaper.mu.Unlock()
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	<-replaced
	require.NoError(t, reaper.Close())
	<-p.Exited()
	require.Equal(t, "signal: terminated", p.Exit().Status)
}

func TestReaperSparesAnIDThatItWasToldToForget(t *testing.T) {
	reaper := &Reaper{}
	heir := start(t, Config{Command: []string{"cat"}, Env: hostPath()})
	require.NoError(t, reaper.add(heir.group.id))
	reaper.remove(heir.group.id)
	require.NoError(t, reaper.Close())

	heir.Stop(context.Background(), termWait)
	require.Equal(t, 0, heir.Exit().Code)
}

func TestNothingRunsThatTheReaperDoesNotKnow(t *testing.T) {
	reaper, dir := &Reaper{}, t.TempDir()
	require.NoError(t, reaper.Close())
	_, err := Start(Config{Command: []string{"touch", "ran"}, Env: hostPath(), Dir: dir, Reaper: reaper})
	require.ErrorContains(t, err, "closed")
	require.NoFileExists(t, dir+"/ran")
}
