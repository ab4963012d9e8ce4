package engine_test

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// deleting is a scripted agent that notes which native sessions it is told to delete.
type deleting struct {
	agent   *testkit.Agent
	refusal error

	mu      sync.Mutex
	deleted []string
}

type deletingConn struct {
	driver.Conn
	*deleting
}

func (d *deleting) Start(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
	conn, err := d.agent.Start(ctx, spec, host)
	return deletingConn{conn, d}, err
}

func (d *deleting) DeleteSession(_ context.Context, nativeID string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deleted = append(d.deleted, nativeID)
	return d.refusal
}

func purging(t *testing.T) (k *testkit.Kit, a, b *deleting) {
	a, b = &deleting{agent: testkit.NewAgent(t)}, &deleting{agent: testkit.NewAgent(t), refusal: errors.New("it is locked")}
	return newKit(t, func(c *agentruntime.Config) {
		c.Agents["a"], c.Agents["b"] = agentruntime.Agent{Provider: a}, agentruntime.Agent{Provider: b}
	}), a, b
}

func purge(t *testing.T, k *testkit.Kit, name string) []string {
	t.Helper()
	return do[*messages.DeleteSessionResponse](t, k, &messages.DeleteSessionRequest{Session: name, Purge: true, Key: "purge " + name}).GetNotPurged()
}

func TestAPurgeReachesEveryNativeSessionOfEachAgentOnceAndSaysWhatIsLeft(t *testing.T) {
	k, a, b := purging(t)
	s := k.NewSession(agentruntime.SessionOptions{Name: "s", Agent: "a"})
	s.Prompt("one").RequireCompleted()
	require.NoError(t, s.Reset(k.Context()))
	do[*messages.SwitchResponse](t, k, &messages.SwitchRequest{Session: "s", Agent: "b"})

	turn := b.agent.Hold(testkit.Prompt)
	s.Prompt("two")
	turn.Reached()
	require.ErrorIs(t, refusal(k, &messages.DeleteSessionRequest{Session: "s", Purge: true, IfIdle: true}), fault.Busy)
	require.Empty(t, a.deleted, "a delete that is refused purges nothing")

	for range 2 {
		require.Equal(t, []string{"b keeps its native session native-1: it is locked"}, purge(t, k, "s"))
		require.Equal(t, []string{"native-1", "native-2"}, a.deleted)
	}
}

func TestAPurgeLeavesTheNativeSessionsOfAForksOrAnImportsSource(t *testing.T) {
	k, a, _ := purging(t)
	source := k.NewSession(agentruntime.SessionOptions{Name: "s", Agent: "a"})
	source.Prompt("one").RequireCompleted()
	var file bytes.Buffer
	require.NoError(t, source.Export(k.Context(), &file))
	imported, err := k.Runtime.Import(k.Context(), &file, agentruntime.ImportOptions{Name: "imported"})
	require.NoError(t, err)
	k.Probe(imported).Prompt("two").RequireCompleted()
	fork, err := k.Runtime.Session(k.Context(), create(t, k, &messages.ForkRequest{Session: "s", Name: "fork"}))
	require.NoError(t, err)
	k.Probe(fork).Prompt("three").RequireCompleted()

	require.Equal(t, []string{"a keeps its native session native-1: it came with an import, and is the source's"}, purge(t, k, "imported"))
	require.Empty(t, purge(t, k, "fork"))
	require.Equal(t, []string{"native-2", "native-3"}, a.deleted)
}
