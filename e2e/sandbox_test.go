//go:build e2e && linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

func git(t *testing.T, r *rig.Rig, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(rig.Deadline(t), "git", args...)
	cmd.Dir, cmd.Env = r.Work, r.Env
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// commitWork makes the working folder a repository.
func commitWork(t *testing.T, r *rig.Rig) {
	t.Helper()
	git(t, r, "init", "-qb", "main")
	git(t, r, "config", "user.name", "User")
	git(t, r, "config", "user.email", "user@example.com")
	git(t, r, "add", ".")
	git(t, r, "commit", "-qm", "Begin")
}

func TestAConfinedAgentCommitsAndIsRewound(t *testing.T) {
	onEach(t, rig.AllAgents, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		writeTask(t, rig.Session{Rig: r})
		commitWork(t, r)
		rig.WriteFile(t, filepath.Join(r.Home, "secret"), "MARKER-secret")
		rig.WriteFile(t, filepath.Join(r.Home, ".claude.json"), "{}")
		skill := filepath.Join(r.Home, ".agents", "skills", "knots")
		rig.WriteFile(t, filepath.Join(skill, "SKILL.md"), "---\nname: knots\ndescription: Ties knots\n---\nThe rabbit goes round the tree.\n")
		rig.WriteFile(t, filepath.Join(skill, "reef.txt"), "Right over left.\n")
		cache := environ.Get(r.Env, "NODE_COMPILE_CACHE")
		require.NoError(t, os.MkdirAll(cache, 0o700))
		r.Configure(t, fmt.Sprintf("[sandbox]\nwrite = [%q]\n", cache))

		mode, run := a.AskingMode, fakemodel.Run
		if a.Name == "codex" {
			// For root, its own sandbox does not work inside ours. With full access, it refuses a call that asks for more.
			mode = a.Mode
			run = func(command string) fakemodel.Reply {
				return fakemodel.Call("exec_command", map[string]any{"cmd": command})
			}
		}
		s := r.Start(t, append(a.Flags(mode), "--worktree", "--sandbox", "--permissions", "allow")...)
		s.Ask(t, "Remember MARKER-kept")
		if !a.NoMCP {
			assert.Contains(t, callUnasked(t, s, "skill_view", map[string]any{"name": "knots"}), "The rabbit goes round the tree.")
		}

		folder := s.Info(t).GetCwd()
		file := filepath.Join(folder, "greet.txt")
		subjects := func() string { return git(t, r, "-C", folder, "log", "--format=%s") }
		s.Model.Script(fakemodel.Read(file), fakemodel.Edit(file, typo, mended),
			run(fmt.Sprintf("cat %s/secret %s/reef.txt >seen.txt; git add . && git commit -qm MARKER-commit", r.Home, skill)))
		s.Do(t, "prompt", "Mend the typo, MARKER-undone")
		patch := s.Do(t, "diff")
		require.Contains(t, patch, "-"+typo+"\n+"+mended+"\n")
		assert.Contains(t, patch, "+Right over left.")
		assert.NotContains(t, patch, "MARKER-secret")
		require.Equal(t, "MARKER-commit\nBegin", subjects())
		assert.Empty(t, git(t, r, "status", "--porcelain"))
		assert.DirExists(t, filepath.Join(r.Home, a.Sessions))

		s.Do(t, "rewind")
		assertHasLine(t, file, typo)
		assert.NoFileExists(t, filepath.Join(folder, "seen.txt"))
		assert.Equal(t, "Begin", subjects())
		turn := s.Ask(t, "What do you remember?")
		assert.Contains(t, turn.Body, "MARKER-kept")
		for _, rewound := range []string{"MARKER-undone", "MARKER-commit", mended, "seen.txt"} {
			assert.Zero(t, occurrences(turn, rewound), rewound)
		}
		// The other agents offer no delete, and one more start of each would show only that.
		if a.Name == "claude" || a.Name == "codex" {
			assertPurges(t, s, a)
		}
	})
}

func assertPurges(t *testing.T, s rig.Session, a rig.Agent) {
	t.Helper()
	native := s.Info(t).GetNativeId()
	said, err := s.Command(rig.Deadline(t), "delete", rig.SessionName, "--purge").CombinedOutput()
	require.NoError(t, err, "%s", said)
	switch {
	case a.Name == "claude":
		assert.NotContains(t, string(said), "keeps")
		requireNowhereIn(t, filepath.Join(s.Home, a.Sessions), "MARKER-kept")
	case a.Previous:
		assert.Contains(t, string(said), native+": it offers no way to delete a session; it is in ~/"+a.Sessions)
	default:
		assert.Contains(t, string(said), "codex delete "+native)
		requireNowhereIn(t, filepath.Join(s.Home, a.Sessions), "MARKER-kept")
	}
}

func TestAConfinedCodexLogsInWithAKeyAndDoesNotSaveIt(t *testing.T) {
	onEach(t, []rig.Agent{rig.Codex, rig.PreviousCodex}, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		logOut(t, r)
		const key = "dummy-confined-key"
		r.Env = append(r.Env, "OPENAI_API_KEY="+key)
		s := r.Start(t, "--agent", a.Name, "--sandbox")
		assert.Contains(t, s.Do(t, "prompt", "Remember MARKER-a"), "has read 1 markers")
		requireNowhereIn(t, r.Home, key)
	})
}
