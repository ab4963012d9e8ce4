//go:build e2e && linux

package editor

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// acpx returns a function that runs the client on an agent's command line, and returns its stdout.
func acpx(t *testing.T, r *rig.Rig, agent ...string) func(args ...string) string {
	program, err := filepath.Abs("node_modules/.bin/acpx")
	require.NoError(t, err)
	require.FileExists(t, program, "run: make e2e")
	flags := []string{"--agent", "'" + strings.Join(agent, "' '") + "'", "--cwd", r.Work, "--format", "quiet"}
	return func(args ...string) string {
		t.Helper()
		for ctx := rig.Deadline(t); ; {
			cmd := exec.CommandContext(ctx, program, slices.Concat(flags, args)...)
			var stderr strings.Builder
			cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = r.Root, r.Env, &stderr, 10*time.Second
			stdout, err := cmd.Output()
			// It gives its own background process a few seconds to start, too few on a busy machine. Nothing has been sent by then.
			if err != nil && ctx.Err() == nil && strings.Contains(stderr.String(), "queue owner failed to start") {
				t.Log(stderr.String())
				continue
			}
			require.NoError(t, err, "acpx %v, which needs Node 22.13 or later:\n%s%s", args, stdout, &stderr)
			return strings.TrimSpace(string(stdout))
		}
	}
}

// kill ends the processes of this test's rig whose command line holds a text.
func kill(t *testing.T, r *rig.Rig, text string) {
	t.Helper()
	killed := 0
	for pid, args := range rig.ProcessesIn(t, r.Root) {
		if strings.Contains(args, text) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have gone with its parent.
			killed++
		}
	}
	require.NotZero(t, killed, "no %q is running", text)
}

// awaitEnd returns once the runtime has seen its agent go.
func awaitEnd(t *testing.T, r *rig.Rig, session gjson.Result) {
	t.Helper()
	ctx, cancel := context.WithCancel(rig.Deadline(t))
	cmd := r.Command(ctx, "events", session.Get("id").Str, "--json", "--follow", "--after", session.Get("lastSeq").Str)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	defer func() {
		cancel()
		_ = cmd.Wait() // It was killed, as it would follow for ever.
	}()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if event := gjson.Parse(lines.Text()); event.Get("executionFailed").Exists() || event.Get("executionStopped").Exists() {
			return
		}
	}
	require.FailNow(t, "the agent's death was not recorded")
}

func TestAcpxKeepsItsConversationWhenTheAgentLosesIt(t *testing.T) {
	t.Parallel()
	a, r := rig.Codex, rig.New(t)
	r.Serve(t)
	client := acpx(t, r, append([]string{rig.Binary(t), "acp"}, a.Flags(a.Mode)...)...)
	// A second session would mean that acpx gave up on the first.
	only := func() gjson.Result {
		sessions := slices.Collect(strings.Lines(r.Run(t, "list", "--json")))
		require.Len(t, sessions, 1)
		return gjson.Parse(r.Run(t, "show", gjson.Get(sessions[0], "id").Str, "--json"))
	}
	loseAgent := func() {
		session := only()
		kill(t, r, a.Program)
		awaitEnd(t, r, session)
		require.DirExists(t, filepath.Join(r.Home, a.Sessions))
		require.NoError(t, os.RemoveAll(filepath.Join(r.Home, a.Sessions)))
	}
	ask := func(text string, markers ...string) {
		reply := client("prompt", text)
		turns := r.Model.Turns()
		last := turns[len(turns)-1]
		assert.Equal(t, last.Echo(), reply)
		assert.Equal(t, markers, last.Markers())
		assert.Equal(t, []string{a.WireModel, a.Effort}, []string{last.Model, last.Effort})
	}

	client("sessions", "new")
	ask("Remember MARKER-a.", "MARKER-a")
	first := only()

	loseAgent()
	ask("Remember MARKER-b.", "MARKER-a", "MARKER-b")

	// The same again, with our own process gone too, so that acpx must open the session anew.
	loseAgent()
	kill(t, r, "runtime acp")
	ask("What were they?", "MARKER-a", "MARKER-b")

	assert.Equal(t, first.Get("id").Str, only().Get("id").Str)
	assert.Equal(t, 2, strings.Count(r.Run(t, "events", first.Get("id").Str, "--json"), "TRANSFER_REASON_RESUME_FAILED"))
	client("sessions", "close")
}
