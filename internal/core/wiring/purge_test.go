package wiring

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/telemetry"
	"github.com/agentruntime/agentruntime/messages"
)

// forgetful is an agent that can delete any native session but "held".
type forgetful struct {
	driver.Conn
	cwd   string
	calls []string
}

func (f *forgetful) Start(_ context.Context, spec driver.Spec, _ driver.Host) (driver.Conn, error) {
	f.cwd = spec.Cwd
	return f, nil
}

func (f *forgetful) DeleteSession(_ context.Context, id string) error {
	if f.calls = append(f.calls, id); id == "held" {
		return errors.New("it is on tape")
	}
	return nil
}

func (f *forgetful) Close(context.Context) error {
	f.calls = append(f.calls, "close")
	return nil
}

func TestAPurgeNamesEachNativeSessionThatIsLeft(t *testing.T) {
	agent := &forgetful{}
	config := Config{
		Dir: t.TempDir(),
		Catalog: func(context.Context) (Catalog, error) {
			return Catalog{Agents: map[string]Agent{"go": {Provider: agent}}}, nil
		},
	}
	require.NoError(t, config.fill())
	metrics, err := telemetry.New(nil, nil, config.Logger)
	require.NoError(t, err)
	defer metrics.Close()
	h := &launcher{tools: tools.New(nil, nil), reaper: acp.NewReaper(), host: &host{config: config, limits: limits.Limits{}.OrDefault(), telemetry: metrics}}
	defer func() { require.NoError(t, errors.Join(h.tools.Close(), h.reaper.Close())) }()
	session := &messages.SessionCreated{Id: "s", Cwd: filepath.Join(t.TempDir(), "gone"), McpServers: []string{"no longer configured"}}

	left := h.Purge(t.Context(), deps.Start{Session: session, Agent: "go"}, []string{"held", "other"})
	require.Equal(t, []string{"go keeps its native session held: it is on tape"}, left)
	require.Equal(t, []string{"held", "other", "close"}, agent.calls)
	require.NotEqual(t, session.GetCwd(), agent.cwd)
	require.NoDirExists(t, agent.cwd)

	session.Workspace = &messages.Workspace{Sandbox: true}
	left = h.Purge(t.Context(), deps.Start{Session: session, Agent: "go"}, []string{"a", "b"})
	require.Len(t, left, 2)
	require.Contains(t, left[1], "b: it could not be started: go runs inside the runtime, so it cannot be put in a sandbox")
}
