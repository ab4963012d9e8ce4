//go:build e2e && linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// With this variable set, the test binary is the board.
const boardVariable = "BE_THE_BOARD"

func TestMain(m *testing.M) {
	if os.Getenv(boardVariable) == "" {
		rig.Main(m)
	} else {
		main()
	}
}

func TestRealAgentsFinishATaskAfterAKill(t *testing.T) {
	r, ctx := rig.New(t), rig.Deadline(t)
	r.Use(t, rig.Claude)
	r.Use(t, rig.Codex)
	newRepo(t, r.Work)
	in, out, end := start(t, r)

	r.Model.Script(fakemodel.Say("Edit greeting.txt."))
	fmt.Fprintln(in, "add fix acme Greet the world MARKER-task")
	out.await(ctx, t, `fix waits for approval of: "Edit greeting.txt."`)
	r.Model.Script(
		fakemodel.Run("echo world >> greeting.txt"),
		fakemodel.Call("report_progress", map[string]any{"note": "edited"}),
		fakemodel.Hold("Now to check it.", ctx.Done()),
	)
	fmt.Fprintln(in, "approve fix")
	out.await(ctx, t, `note="edited"`)
	require.Error(t, end(syscall.SIGKILL))
	rig.AssertGone(t, r.State)

	killedAt := len(r.Model.Turns())
	r.Model.Script(fakemodel.Say("It is done."), fakemodel.Say(`{"accept": true, "reason": "It greets."}`))
	_, out, end = start(t, r)
	out.await(ctx, t, "fix accepted")
	require.NoError(t, end(syscall.SIGINT))

	turns := r.Model.Turns()[killedAt:]
	require.Len(t, turns, 2)
	resumed, review := turns[0], turns[1]
	assert.Equal(t, 1, strings.Count(resumed.Body, "Carry out this plan"))
	assert.NotContains(t, resumed.Body, "Write a plan", "the reset has cleared it")
	assert.Equal(t, []string{"MARKER-task"}, resumed.Markers())
	assert.Equal(t, rig.Codex.API, review.API)
	assert.Contains(t, review.LatestInput(), " hello\n+world\n")
	assert.Equal(t, 1, strings.Count(review.Body, "+world"))
	assert.Equal(t, "hello\n", read(t, r.Work))
}

// start runs the board as a process. End signals it, and waits for its exit.
func start(t *testing.T, r *rig.Rig) (in io.Writer, out printed, end func(os.Signal) error) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-dir", filepath.Join(r.State, "board"), "-repo", r.Work)
	cmd.Dir, cmd.Env, cmd.Stderr = r.Root, append([]string{boardVariable + "=1"}, r.Env...), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	in, err = cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of a failed test kills it.
	out = make(printed, 1000)
	go func() {
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			out <- lines.Text() + "\n"
		}
	}()
	return in, out, func(signal os.Signal) error {
		require.NoError(t, cmd.Process.Signal(signal))
		return cmd.Wait()
	}
}
