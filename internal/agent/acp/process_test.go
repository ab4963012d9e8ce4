//go:build unix

package acp

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

func TestLaunchErrorsNameTheCauseAndTheNextStep(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "orphan"), []byte("#!/no/such/interpreter\n"), 0o700))
	for _, c := range []struct {
		name, program, cwd, want string
	}{
		{"mine", "sh", dir, `"sh" was not found on PATH; install it, or correct`},
		{"mine", "gemini", dir, "npm install -g @google/gemini-cli@"},
		{"mine", "./plain", dir, "is not an executable file; make it executable"},
		{"mine", "plain", dir, "is not an executable file"},
		{"mine", "orphan", dir, "interpreter"},
		{"mine", "/bin/sh", filepath.Join(dir, "gone"), "it does not exist; create the folder"},
		{"mine", "", dir, "has no command"},
	} {
		agent := Agent{Name: c.name, Command: []string{c.program}, Env: []string{"PATH=."}}
		_, err := agent.Start(t.Context(), driver.Spec{Cwd: c.cwd}, driver.Host{})
		require.ErrorIs(t, err, fault.LaunchFailed)
		require.ErrorContains(t, err, c.want)
	}
}

func TestFailedStartLeavesNothingRunning(t *testing.T) {
	r := newRig(t, script{"initialize": {"!spawn", result(`{"protocolVersion":2}`)}})
	err := r.tryStart()
	require.ErrorIs(t, err, fault.Protocol)
	require.ErrorContains(t, err, "version 2")
	r.requireChildGone()
	require.Empty(t, r.exited)
}

func TestDeathIsNoticedThoughAChildHoldsTheOutput(t *testing.T) {
	r := newRig(t, script{"session/prompt": {"!spawn", say("last words"), "!stderr " + strings.Repeat("noise\n", 20_000) + "\x1b[31mno cheese: $BLAND", "!exit 3"}})
	r.agent.Env = append(r.agent.Env, "BLAND=gorgonzola")
	err := r.open().prompt()

	require.ErrorIs(t, err, fault.AgentExited)
	require.NotErrorIs(t, err, driver.ErrNotSent)
	require.ErrorContains(t, err, "exit status 3")
	require.ErrorContains(t, err, "noise\nno cheese: [redacted]")
	require.Equal(t, []string{"say last words"}, r.story())
	require.Equal(t, err, <-r.exited)
	r.requireChildGone()

	err = r.prompt()
	require.ErrorIs(t, err, fault.AgentExited)
	require.ErrorIs(t, err, driver.ErrNotSent)
}

func TestResponseJustBeforeDeathStands(t *testing.T) {
	r := newRig(t, script{"session/prompt": {say(strings.Repeat("x", 200_000)), endTurn, "!exit 0"}}).open()
	require.NoError(t, r.prompt())
	require.ErrorIs(t, <-r.exited, fault.AgentExited)
}

func TestAgentThatClosesItsOutputIsEnded(t *testing.T) {
	r := newRig(t, script{"session/prompt": {"!close-stdout", "!hang"}}).open()
	require.ErrorContains(t, r.prompt(), "closed its output")
	require.ErrorIs(t, <-r.exited, fault.AgentExited)
}

func TestEndlessLineEndsTheAgent(t *testing.T) {
	r := newRig(t, script{"session/prompt": {say("kept"), "!endless"}}).open()
	err := r.prompt()
	require.ErrorIs(t, err, fault.Limit)
	require.ErrorContains(t, err, "64 MiB")
	require.Equal(t, err, <-r.exited)
	require.Equal(t, []string{"say kept"}, r.story())
}

func TestCloseLetsTheAgentSave(t *testing.T) {
	r := newRig(t, script{"start": {"!spawn"}, "eof": {"!dawdle", "!save"}}).open()
	require.NoError(t, r.Close(t.Context()))
	require.FileExists(t, filepath.Join(r.dir, "saved"))
	r.requireChildGone()
	require.Empty(t, r.exited)
}

func TestCloseEndsAnAgentThatNeitherReadsNorHeedsSignals(t *testing.T) {
	for name, ctx := range map[string]context.Context{"with grace": context.Background(), "at once": done()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script{"session/new": {"!ignore-term", "!spawn", result(`{"sessionId":"s"}`), "!hang"}}).open()
			ended := r.begin(t.Context(), strings.Repeat("x", 4<<20))
			require.NoError(t, r.Close(ctx))

			require.ErrorIs(t, (<-ended).err, driver.ErrNotSent)
			r.requireChildGone()
			pid := must(strconv.Atoi(string(must(os.ReadFile(filepath.Join(r.dir, "pid"))))))
			require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
		})
	}
}

func TestCloseDoesNotWaitForAHostThatIsStuck(t *testing.T) {
	r := newRig(t, script{"session/prompt": {say("a"), endTurn}})
	stuck, release := make(chan struct{}, 2), make(chan struct{})
	defer close(release)
	r.Conn = must(r.agent.Start(t.Context(), r.spec, driver.Host{Report: func(string, ...driver.Update) { stuck <- struct{}{}; <-release }}))
	ended := r.begin(t.Context(), "hello")
	<-stuck
	require.NoError(t, r.Close(done()))
	require.ErrorIs(t, (<-ended).err, fault.AgentExited)
}

func beHost(dir string) {
	agent := scriptedAgent(dir)
	agent.Reaper = NewReaper()
	must(agent.Start(context.Background(), driver.Spec{Cwd: dir}, driver.Host{}))
	fmt.Println("started")
	time.Sleep(time.Hour)
}

func TestKilledHostLeavesNoAgent(t *testing.T) {
	r := newRig(t, script{"start": {"!ignore-term", "!spawn"}, "eof": {"!dawdle", "!save", "!hang"}})
	host := exec.Command(must(os.Executable()), "be-host", r.dir)
	host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out := must(host.StdoutPipe())
	require.NoError(t, host.Start())
	require.Equal(t, "started\n", must(bufio.NewReader(out).ReadString('\n')))

	require.NoError(t, syscall.Kill(-host.Process.Pid, syscall.SIGKILL))
	require.Error(t, host.Wait())
	r.awaitChildGone()
	require.FileExists(t, filepath.Join(r.dir, "saved"))
}

func TestFolderThatWentIsNamedAndIsNoLostSession(t *testing.T) {
	r := newRig(t, script{"session/load": {refusal(`{"code":-32002}`)}})
	r.spec.Cwd = filepath.Join(r.dir, "work")
	require.NoError(t, os.Mkdir(r.spec.Cwd, 0o700))
	r.open()
	require.NoError(t, os.Remove(r.spec.Cwd))

	unsent := r.prompt()
	require.ErrorIs(t, unsent, driver.ErrNotSent)
	_, creating := r.NewSession(t.Context())
	_, loading := r.LoadSession(t.Context(), "old")
	_, starting := r.agent.Start(t.Context(), r.spec, r.host())
	for _, err := range []error{unsent, creating, loading, starting} {
		require.ErrorIs(t, err, fault.LaunchFailed)
		require.ErrorContains(t, err, r.spec.Cwd)
	}
}

func TestKnownAgentGetsTheVariablesThatItNeedsUnlessTheUserSetThem(t *testing.T) {
	for own, want := range map[string]string{"": `{"question":"deny","suggest":"deny"}`, "mine": "[redacted]"} {
		t.Run(own, func(t *testing.T) {
			r := newRig(t, script{"initialize": {"!stderr $KILO_PERMISSION", "!exit 1"}})
			r.agent.Name, r.agent.Env = "kilo", append(r.agent.Env, "KILO_PERMISSION="+own)
			require.ErrorContains(t, r.tryStart(), want)
		})
	}
}
