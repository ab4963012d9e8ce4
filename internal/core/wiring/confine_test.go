package wiring

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func TestAnAgentThatCannotBeConfinedNeverRuns(t *testing.T) {
	cwd := t.TempDir()
	t.Setenv("PATH", cwd)
	h := &launcher{tools: tools.New(nil, nil), host: &host{config: Config{
		Dir: t.TempDir(),
		Catalog: func(context.Context) (Catalog, error) {
			return Catalog{Agents: map[string]Agent{
				"program": {Command: []string{"/bin/sh", "-c", ": >ran"}},
				"go":      {Provider: struct{ driver.Provider }{}},
			}}, nil
		},
		Launch: func(_ context.Context, _ *messages.SessionCreated, _ string, command, env []string) (Launch, error) {
			return Launch{Command: command, Env: env}, nil
		},
	}}}
	defer func() { require.NoError(t, h.tools.Close()) }()
	session := &messages.SessionCreated{Id: "s", Cwd: cwd, Workspace: &messages.Workspace{Sandbox: true}}

	for agent, cause := range map[string]string{"program": "bubblewrap", "go": "cannot be put in a sandbox"} {
		_, err := h.Start(t.Context(), deps.Start{Session: session, State: &state.State{Created: session}, Agent: agent}, driver.Host{})
		require.ErrorIs(t, err, fault.Workspace)
		require.ErrorContains(t, err, cause)
	}
	_, err := os.Stat(filepath.Join(cwd, "ran"))
	require.ErrorIs(t, err, os.ErrNotExist)
}
