//go:build e2e && unix

package cluster_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestAConversationIsAdoptedOnceOnTheNodeThatIsCalled(t *testing.T) {
	ctx, database := t.Context(), pgtest.New(t).Database(t)
	options := agentruntime.SessionOptions{Agent: "scripted", Cwd: t.TempDir()}
	here, there := testkit.NewAgent(t), testkit.NewAgent(t)
	first, firstName := open(t, database, map[string]agentruntime.Agent{"scripted": {Provider: here}})
	second, _ := open(t, database, map[string]agentruntime.Agent{"scripted": {Provider: there}})
	here.Converse(options.Cwd, "old", "remember #apple", "Noted.")
	for rt, count := range map[*agentruntime.Runtime]int{first: 1, second: 0} {
		all, err := rt.Conversations(ctx, options)
		require.NoError(t, err)
		require.Len(t, all, count)
	}

	// Now both have it, as with a shared home.
	there.Converse(options.Cwd, "old", "remember #apple", "Noted.")
	reading, slow := there.Hold(testkit.ReadSession), make(chan error, 1)
	go func() {
		_, err := second.Adopt(ctx, "old", options)
		slow <- err
	}()
	reading.Reached()
	s, err := first.Adopt(ctx, "old", options)
	require.NoError(t, err)
	reading.Release()
	require.ErrorIs(t, <-slow, agentruntime.ErrConflict)
	info, err := s.Info(ctx)
	require.NoError(t, err)
	require.Equal(t, firstName, info.GetNode())

	there.ForgetSessions()
	require.NoError(t, first.Close(context.WithoutCancel(ctx)))
	s, err = second.Session(ctx, s.ID())
	require.NoError(t, err)
	run, err := s.Prompt(ctx, agentruntime.Text("go on"))
	require.NoError(t, err)
	result, err := run.Wait(ctx)
	require.NoError(t, err)
	require.Contains(t, result.Reply, "#apple")
}
