//go:build e2e && linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// ownProgram returns the command with which a user has one turn in the agent's own program. The message goes last.
func ownProgram(t *testing.T, a rig.Agent) []string {
	programs := filepath.Dir(a.Path(t))
	switch a.Name {
	case "claude":
		platform := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
		return []string{filepath.Join(programs, "../@anthropic-ai/claude-agent-sdk-linux-"+platform, "claude"), "-p"}
	case "codex":
		return []string{filepath.Join(programs, "codex"), "exec", "--skip-git-repo-check"}
	case "opencode", "kilo":
		return []string{a.Path(t), "run"}
	case "gemini":
		return []string{a.Path(t), "--skip-trust", "-p"}
	case "cline":
		return []string{a.Path(t)}
	}
	return []string{a.Path(t), "-p"}
}

func TestAConversationFromTheAgentsOwnProgramIsAdopted(t *testing.T) {
	onEach(t, rig.AllAgents, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		command := ownProgram(t, a)
		own := exec.CommandContext(rig.Deadline(t), command[0], append(command[1:], "Remember MARKER-old.")...)
		own.Dir, own.Env = r.Work, r.Env
		output, err := own.CombinedOutput()
		require.NoError(t, err, "%s", output)
		r.Serve(t)

		_, listed, _ := strings.Cut(r.Run(t, "adopt", "--agent", a.Name, "--cwd", r.Work), "\n")
		t.Log(listed)
		require.Equal(t, 1, strings.Count(listed, "\n"), listed)
		id := strings.Fields(listed)[0]
		r.Run(t, append([]string{"adopt", id, "--name", rig.SessionName, "--cwd", r.Work}, a.Flags(a.Mode)...)...)

		s := rig.Session{Rig: r}
		t.Log(s.Do(t, "history"))
		require.Regexp(t, `(?s)Remember MARKER-old\..* has read \d markers`, s.Do(t, "history"))
		turn := s.Ask(t, "And MARKER-new.")
		assertReachedModel(t, a, turn)
		require.Equal(t, []string{"MARKER-old", "MARKER-new"}, turn.Markers())
		require.Equal(t, id, s.Info(t).GetNativeId())
		require.Empty(t, s.Handoffs(t, 0))
		t.Log(s.Do(t, "show"))
	})
}
