//go:build linux && e2e

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// measureReal gives a real agent the same turns through the library and through a bare client. The fake
// model answers at once, so nothing hides what the runtime adds, or what it makes the agent do.
func measureReal(t *testing.T, to *table, _ int) {
	for _, agent := range size([]rig.Agent{rig.Codex}, []rig.Agent{rig.Codex, rig.Claude}) {
		t.Run(agent.Name, func(t *testing.T) { compareTurns(t, to, agent) })
	}
}

func compareTurns(t *testing.T, to *table, agent rig.Agent) {
	r, ctx := rig.New(t), t.Context()
	rt, err := agentruntime.Open(ctx, agentruntime.Config{
		Dir: r.State, Env: r.Env, Agents: map[string]agentruntime.Agent{agent.Name: {Command: []string{agent.Path(t)}}},
	})
	require.NoError(t, err)
	defer host{rt, t}.close()
	s, err := rt.NewSession(ctx, agentruntime.SessionOptions{Agent: agent.Name, Cwd: r.Work})
	require.NoError(t, err)
	bare := &direct{t: t, rig: r, program: agent.Path(t)}
	defer bare.end()

	// The model counts the markers that it is sent, which shows that each side still has its conversation.
	var ours, theirs samples
	turns := 0
	pair := func() {
		turns++
		prompt, reply := fmt.Sprint("MARKER-t", turns), fmt.Sprintf("has read %d markers", turns)
		ours.time(func() {
			run, err := s.Prompt(ctx, agentruntime.Text(prompt))
			require.NoError(t, err)
			result, err := run.Wait(ctx)
			require.NoError(t, err)
			require.Contains(t, result.Reply, reply)
		})
		theirs.time(func() { require.Contains(t, bare.prompt(prompt), reply) })
	}
	compare := func(which string) {
		to.atMost(1.05, ratio(ours.median(), theirs.median()), fmt.Sprintf("a turn on %s, %s, of %d", agent.Name, which, len(ours)),
			millis(ours.median()), "driven directly "+millis(theirs.median()))
	}
	pair()
	ours, theirs = nil, nil
	for range size(1, 41) {
		pair()
	}
	compare("live")
	ours, theirs = nil, nil
	for range size(1, 7) {
		require.NoError(t, s.Park(ctx))
		bare.end()
		pair()
	}
	compare("resumed in a new process")
}
