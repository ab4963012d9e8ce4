package telemetry_test

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/telemetry"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestAWorktreeIsCountedOnceAndItsPathsAreNotLogged(t *testing.T) {
	repository := t.TempDir()
	for _, args := range []string{"init --quiet", "-c user.name=t -c user.email=t@example.com commit --quiet --allow-empty -m base"} {
		git := exec.CommandContext(t.Context(), "git", strings.Fields(args)...)
		git.Dir = repository
		require.NoError(t, git.Run())
	}
	var logs bytes.Buffer
	host := telemetry.NewHost()
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Metrics, c.Logger = host.Registry, slog.New(slog.NewTextHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	s := k.NewSession(agentruntime.SessionOptions{Cwd: repository, Workspace: agentruntime.Workspace{Worktree: true}})
	cwd, turn := s.Info().GetCwd(), k.Agent.Hold(testkit.Prompt)
	run := s.Prompt("write")
	turn.Reached()
	require.NoError(t, os.WriteFile(filepath.Join(cwd, "private.txt"), nil, 0o600))
	turn.Release()
	run.RequireCompleted()

	fork, err := s.Fork(k.Context(), "copy", 0)
	require.NoError(t, err)
	k.Probe(fork).Prompt("go on").RequireCompleted()
	_, err = s.Rewind(k.Context(), agentruntime.RewindOptions{})
	require.NoError(t, err)

	assert.Equal(t, 2, host.Metrics(t)["runs_total completed"])
	require.NoError(t, k.Runtime.Close(k.Context()))
	assert.Contains(t, logs.String(), "workspace ready")
	assert.Contains(t, logs.String(), "msg=rewound")
	for _, path := range []string{repository, cwd, "private.txt"} {
		assert.NotContains(t, logs.String(), path)
	}
}
