//go:build unix

package acp

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnAgentsStateIsWhereItsEnvironmentPutsIt(t *testing.T) {
	home := t.TempDir()
	paths := func(agent string, env ...string) []string {
		return guess(agent, []string{"wrapper"}).statePaths(append(env, "HOME="+home))
	}
	for _, agent := range knownAgents {
		require.NotEmpty(t, agent.statePaths([]string{"HOME=" + home}), agent.name)
	}
	require.Empty(t, paths("unknown"))
	require.Equal(t, []string{"/srv/codex"}, paths("codex", "CODEX_HOME=/srv/codex"))
	require.Equal(t, []string{"/srv/.gemini"}, paths("gemini", "GEMINI_CLI_HOME=/srv"))
	require.Equal(t, []string{home + "/.config/opencode", home + "/.cache/opencode", "/srv/opencode", home + "/.local/state/opencode"},
		paths("opencode", "XDG_DATA_HOME=/srv"))

	require.Equal(t, []string{home + "/.claude"}, paths("claude"))
	require.NoError(t, os.WriteFile(home+"/.claude.json", []byte("{}"), 0o600))
	require.Equal(t, []string{home + "/.claude", home + "/.claude.json"}, paths("claude"))
}
