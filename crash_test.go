package agentruntime_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestAfterACrashTheRunInFlightIsInterruptedAndTheQueueGoesOn(t *testing.T) {
	for name, restart := range map[string]func(*testkit.Kit){"crash": (*testkit.Kit).Crash, "clean close": (*testkit.Kit).Reopen} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s, run, _ := busySession(k)
			queued, resumed := s.Prompt("queued"), k.Agent.Hold(testkit.Start)

			restart(k)

			only(t, s, &messages.RunEnded{})
			require.Zero(t, k.Agent.Live())
			resumed.Reached()
			resumed.Release()
			requireCode(t, run.RequireInterrupted().Cause(), fault.Closed)
			require.Equal(t, chosen+" #apple #pear", queued.RequireCompleted())
			require.Equal(t, [][]string{{"work on #pear"}, {"queued"}}, prompts(k.Agent))
			requireNoMove(s)
			requireNoGaps(t, collect(t, s.Events(k.Context(), 0)), 0)
		})
	}
}

func TestAllStateIsRebuiltFromTheLog(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Name: "fix-ci", Model: "large", Labels: map[string]string{"team": "a"}})
	k.Agent.Next(testkit.Prompt, append(toolCalls(3000), testkit.Change("mode", "auto"), testkit.Send(&messages.Usage{Used: 5, Window: 9}))...)
	s.Prompt("work").RequireCompleted()
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Permissions: agentruntime.PolicyReads}))
	require.NoError(t, s.Park(k.Context()))
	before := s.Info()

	k.Crash()

	require.True(t, proto.Equal(before, s.Info()), "before: %v\nafter: %v", before, s.Info())
	require.Zero(t, k.Agent.Live())
}

func TestAnAgentThatDiedWithItsHostIsNotShownAsReady(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	k.Crash()

	listed := collect(t, k.Runtime.List(k.Context(), nil))
	require.NotEqual(t, statusReady, listed[0].GetExecution().GetStatus())
	require.NotEqual(t, statusReady, s.Info().GetExecution().GetStatus())
	require.Empty(t, calls(k.Agent, testkit.Start))
}

func TestAResetCutShortByACrashDidNotHappen(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s, commit := liveSession(k), k.Store.Hold(&messages.ContextReset{})
		wait := path.start(k, s)
		commit.Reached()

		k.Crash()

		require.Error(t, wait())
		requireNoReset(t, k, s)
		require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	})
}

func TestAResetSurvivesACrash(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		require.NoError(t, path.run(k, s))

		k.Crash()

		require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
		requireNoMove(s)
	})
}

func TestASessionWhoseCreationWasCutShortIsGone(t *testing.T) {
	k := testkit.New(t)
	options := agentruntime.SessionOptions{Name: "fix-ci", Agent: testkit.AgentName}
	creating, rt := k.Agent.Hold(testkit.NewSession), k.Runtime
	wait := k.Go(func(ctx context.Context) error {
		_, err := rt.NewSession(ctx, options)
		return err
	})
	creating.Reached()

	k.Crash()

	require.Error(t, wait())
	require.Empty(t, collect(t, k.Runtime.List(k.Context(), nil)))
	require.Equal(t, "fix-ci", k.NewSession(options).Name())
}

func TestATimeOutSurvivesACrash(t *testing.T) {
	k := testkit.New(t)
	s, _, _ := busySession(k)
	k.Agent.Hold(testkit.Prompt)
	s.Prompt("second")
	timed := s.Prompt("third", agentruntime.Timeout(40*time.Second))
	k.Clock.Advance(15 * time.Second)

	k.Crash()
	k.Clock.WaitTimer(25 * time.Second)
	k.Clock.Advance(25 * time.Second)

	requireCode(t, timed.RequireCancelled().Cause(), fault.TimedOut)
}
