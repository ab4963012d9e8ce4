//go:build e2e && linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

var nativeID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// converse has one turn in the vendor's own program, which its adapter installs, and returns the conversation's id.
func converse(t *testing.T, r *rig.Rig, a rig.Agent, message string) string {
	t.Helper()
	programs := filepath.Dir(a.Path(t))
	platform := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	command := map[string][]string{
		"claude": {filepath.Join(programs, "../@anthropic-ai/claude-agent-sdk-linux-"+platform, "claude"), "-p"},
		"codex":  {filepath.Join(programs, "codex"), "exec", "--skip-git-repo-check"},
	}[a.Name]
	own := exec.CommandContext(rig.Deadline(t), command[0], append(command[1:], message)...)
	own.Dir, own.Env = r.Work, r.Env
	output, err := own.CombinedOutput()
	require.NoError(t, err, "%s", output)
	if a == rig.Claude {
		// Codex does not list what "codex exec" began, and prints the id.
		output = []byte(r.Run(t, "adopt", "--agent", a.Name, "--cwd", r.Work))
		require.Contains(t, string(output), message)
	}
	require.Regexp(t, nativeID, string(output))
	return string(nativeID.Find(output))
}

func TestAConversationFromTheAgentsOwnProgramIsAdopted(t *testing.T) {
	onEach(t, []rig.Agent{rig.Claude, rig.Codex}, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		r.Serve(t)
		id, s := converse(t, r, a, "Remember MARKER-old."), rig.Session{Rig: r}

		r.Run(t, append([]string{"adopt", id, "--name", rig.SessionName, "--cwd", r.Work}, a.Flags(a.Mode)...)...)

		require.Regexp(t, `^user \(run \d+\): Remember MARKER-old\.\nagent: \S+ has read 1 markers\.\n`, s.Do(t, "history"))
		turn := s.Ask(t, "And MARKER-new.")
		assertReachedModel(t, a, turn)
		require.Equal(t, []string{"MARKER-old", "MARKER-new"}, turn.Markers())
		require.Equal(t, id, s.Info(t).GetNativeId())
		require.Empty(t, s.Handoffs(t, 0))
	})
}
