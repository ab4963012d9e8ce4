//go:build e2e && linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

var (
	// These are the variables that log an agent in, or that let it do without.
	loginVariable = regexp.MustCompile(`^(\w+_API_KEY|COPILOT_(PROVIDER_\w+|MODEL|OFFLINE)|CLINE_PROVIDER|GOOGLE_GEMINI_BASE_URL)=`)
	variableName  = regexp.MustCompile(`[A-Z]+(_[A-Z]+)+`)
)

// logOut empties the home and takes every key away. It returns the environment as it was.
func logOut(t *testing.T, r *rig.Rig) []string {
	t.Helper()
	before := append(slices.Clone(r.Env), "OPENAI_MODEL=small")
	r.Env = slices.DeleteFunc(r.Env, loginVariable.MatchString)
	require.NoError(t, os.RemoveAll(r.Home))
	// The rig's own provider for Codex needs no login, so this is the usual one, at the fake model.
	rig.WriteFile(t, filepath.Join(r.Home, ".codex/config.toml"), fmt.Sprintf("openai_base_url = %q\n", environ.Get(before, "OPENAI_BASE_URL")))
	return before
}

// opencode and Kilo are left out, as their advice needs a person.
func TestKeyThatTheAdviceNamesLogsInAndIsNotSaved(t *testing.T) {
	agents := slices.DeleteFunc(slices.Clone(rig.AllAgents), func(a rig.Agent) bool { return a == rig.OpenCode || a == rig.Kilo })
	onEach(t, agents, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		loggedIn := logOut(t, r)
		r.Serve(t)
		refusal, err := r.Command(rig.Deadline(t), "exec", "--agent", a.Name, "--cwd", r.Work, "Hello.").CombinedOutput()
		require.Error(t, err, "%s", refusal)
		_, advice, found := strings.Cut(string(refusal), "to log in, ")
		require.True(t, found, "%s", refusal)

		var keys []string
		for _, name := range variableName.FindAllString(advice, -1) {
			value := environ.Get(loggedIn, name)
			r.Env = append(r.Env, name+"="+value)
			if strings.HasSuffix(name, "_KEY") {
				keys = append(keys, value)
			}
		}
		require.Len(t, keys, 1, advice)
		r.Env = append(r.Env, "GOOGLE_GEMINI_BASE_URL="+environ.Get(loggedIn, "GOOGLE_GEMINI_BASE_URL"))
		s := rig.Session{Rig: r}
		s.Do(t, "new", "--agent", a.Name, "--cwd", r.Work)
		// Cline's key is for its vendor's service, which the fake model cannot stand in for.
		if a != rig.Cline {
			assert.Contains(t, s.Do(t, "prompt", "Remember MARKER-a"), "has read 1 markers")
		}
		requireNowhereIn(t, r.Home, keys[0])
		if a.Name == "codex" {
			s.Do(t, "park")
			assert.Contains(t, s.Do(t, "prompt", "What was it?"), "has read 1 markers")
			assert.Empty(t, s.Transfers(t, 0))
		}
	})
}

func TestKeyDoesNotReplaceCodexsLogin(t *testing.T) {
	onEach(t, []rig.Agent{rig.Codex, rig.PreviousCodex}, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		logOut(t, r)
		login := exec.CommandContext(rig.Deadline(t), filepath.Join(filepath.Dir(rig.Codex.Path(t)), "codex"), "login", "--with-api-key")
		login.Env, login.Stdin = r.Env, strings.NewReader("dummy-saved-key")
		out, err := login.CombinedOutput()
		require.NoError(t, err, "%s", out)
		file := filepath.Join(r.Home, ".codex/auth.json")
		saved, err := os.ReadFile(file)
		require.NoError(t, err)

		r.Serve(t)
		for _, key := range []string{"", "dummy-other-key"} {
			r.Env = environ.With(r.Env, map[string]string{"OPENAI_API_KEY": key})
			assert.Contains(t, r.Run(t, "exec", "--agent", a.Name, "--cwd", r.Work, "Remember MARKER-a"), "has read 1 markers")
		}
		now, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, string(saved), string(now))
	})
}

func requireNowhereIn(t *testing.T, dir, secret string) {
	t.Helper()
	files := os.DirFS(dir)
	require.NoError(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		// The agent is running, so a file may go at any time.
		if err == nil && entry.Type().IsRegular() {
			data, _ := fs.ReadFile(files, path)
			assert.NotContains(t, string(data), secret, "the key is in %s", path)
		}
		return nil
	}))
}
