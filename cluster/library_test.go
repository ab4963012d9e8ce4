//go:build e2e && unix

package cluster_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/cluster"
	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestMain(m *testing.M) {
	// After a link has failed to connect, Proto.Actor sleeps for two seconds, and nothing can wake it.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/asynkron/protoactor-go/remote.(*endpointWriter).initialize"))
}

func open(t *testing.T, database string, agents map[string]agentruntime.Agent) (rt *agentruntime.Runtime, address string) {
	t.Helper()
	address, err := pgtest.FreeAddr()
	require.NoError(t, err)
	rt, err = agentruntime.Open(t.Context(), agentruntime.Config{
		Cluster: cluster.New(cluster.Options{Database: database, Address: address}), Agents: agents,
		Launch: func(context.Context, *agentruntime.Launch) error { return nil },
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close(context.WithoutCancel(t.Context()))) })
	return rt, address
}

func TestASessionFollowsItsAgentFromNodeToNode(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	database, agent, cwd := pgtest.New(t).Database(t), testkit.NewAgent(t), t.TempDir()
	agents := map[string]agentruntime.Agent{"scripted": {Provider: agent}}
	front, _ := open(t, database, nil)
	first, firstName := open(t, database, agents)
	prompt := func(s *agentruntime.Session, text string) *agentruntime.Run {
		run, err := s.Prompt(ctx, agentruntime.Text(text))
		require.NoError(t, err)
		return run
	}
	info := func(s *agentruntime.Session) *messages.SessionInfo {
		info, err := s.Info(ctx)
		require.NoError(t, err)
		return info
	}

	s, err := front.NewSession(ctx, agentruntime.SessionOptions{Agent: "scripted", Model: "large", Cwd: cwd})
	require.NoError(t, err)
	require.Equal(t, firstName, info(s).GetNode())

	// A node that drains finishes its turn, and leaves the queue for the next.
	turn := agent.Hold(testkit.Prompt)
	inFlight, queued := prompt(s, "remember #apple"), prompt(s, "and now?")
	turn.Reached()
	soon, cancel := context.WithCancel(ctx)
	cancel()
	require.ErrorIs(t, first.Close(soon), context.Canceled)
	for draining := false; !draining; {
		list, err := front.Do(ctx, &messages.ListNodesRequest{})
		require.NoError(t, err)
		for _, n := range list.(*messages.ListNodesResponse).GetNodes() {
			draining = draining || n.GetDraining()
		}
	}
	turn.Release()
	_, err = inFlight.Wait(ctx)
	require.NoError(t, err)
	require.NoError(t, first.Close(ctx))
	require.Zero(t, agent.Live())

	// With no node that has the agent, the session can be looked at, and its queue waits.
	require.Equal(t, messages.RunStatus_RUN_STATUS_QUEUED, info(s).GetRuns()[0].GetStatus())
	require.ErrorContains(t, s.Reset(ctx), `no agent "scripted"`)

	agent.ForgetSessions()
	second, secondName := open(t, database, agents)
	result, err := queued.Wait(ctx)
	require.NoError(t, err)
	require.Regexp(t, "model=large.*#apple", result.Reply)
	require.Equal(t, secondName, info(s).GetNode())

	require.NoError(t, second.Close(ctx))
	require.NoError(t, os.Remove(cwd))
	open(t, database, agents)
	_, err = s.Prompt(ctx, agentruntime.Text("hello"))
	require.ErrorContains(t, err, cwd+" does not exist")
	require.NoError(t, s.Delete(ctx))
	_, err = s.Info(ctx)
	require.ErrorIs(t, err, agentruntime.ErrNotFound)
}

func TestANodeLacksAnAgentWhoseProgramIsNotInstalled(t *testing.T) {
	rt, _ := open(t, pgtest.New(t).Database(t), map[string]agentruntime.Agent{"mine": {Command: []string{"no-such-program"}}})

	_, err := rt.NewSession(t.Context(), agentruntime.SessionOptions{Agent: "mine"})

	require.ErrorContains(t, err, `no node can host the session: the agent mine cannot be started: the program "no-such-program"`)
}

func TestANodeWhosePortIsTakenSaysSo(t *testing.T) {
	database := pgtest.New(t).Database(t)
	_, address := open(t, database, nil)

	_, err := agentruntime.Open(t.Context(), agentruntime.Config{Cluster: cluster.New(cluster.Options{Database: database, Address: address})})

	require.ErrorIs(t, err, agentruntime.ErrInvalid)
	require.ErrorContains(t, err, "address already in use")
}
