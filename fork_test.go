package agentruntime_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func fork(t *testing.T, k *testkit.Kit, s *testkit.Session, run uint64) *testkit.Session {
	t.Helper()
	forked, err := s.Fork(k.Context(), "", run)
	require.NoError(t, err)
	return k.Probe(forked)
}

func TestAForkHasTheTranscriptUpToItsRunAndOutlivesItsSource(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	second := s.Prompt("remember #pear")
	s.Prompt("remember #plum").RequireCompleted()
	k.Agent.Mark()

	forked := fork(t, k, s, second.ID())

	require.Empty(t, calls(k.Agent))
	requireNoMove(forked)
	only(t, forked, &messages.SessionForked{Source: s.ID(), SourceRun: second.ID()})
	require.Equal(t, chosen, settings(forked))
	require.Empty(t, forked.Info().GetNativeId())

	require.NoError(t, s.Delete(k.Context()))
	k.Crash()
	require.Equal(t, chosen+" #apple #pear", forked.Prompt("go on").RequireCompleted())
	only(t, forked, &messages.TransferRecorded{Reason: messages.TransferReason_TRANSFER_REASON_FORK, ToNativeId: "native-2"})
	require.Equal(t, []string{"remember #apple", "remember #pear", "go on"}, userMessages(t, forked))
	require.Empty(t, calls(k.Agent, testkit.LoadSession))
}

func TestAForkOfABusySessionTakesOnlyTheRunsThatHaveEnded(t *testing.T) {
	k := testkit.New(t)
	s, run, turn := busySession(k)
	queued := s.Prompt("about #plum")

	forked := fork(t, k, s, 0)

	require.Empty(t, forked.Info().GetRuns())
	require.Equal(t, chosen+" #apple #fig", forked.Prompt("about #fig").RequireCompleted())
	_, err := s.Fork(k.Context(), "", run.ID())
	require.Error(t, err, "a run that has not ended")
	turn.Release()
	require.Equal(t, chosen+" #apple #pear #plum", queued.RequireCompleted())
}

func TestAForkKeepsTheBoundaryOfAReset(t *testing.T) {
	for _, after := range []string{"", " #pear"} {
		t.Run("then"+after, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			require.NoError(t, s.Reset(k.Context()))
			if after != "" {
				s.Prompt("remember" + after).RequireCompleted()
			}

			require.Equal(t, chosen+after, fork(t, k, s, 0).Prompt("go on").RequireCompleted())
		})
	}
}

func TestAForkIsGuardedByTheRestore(t *testing.T) {
	k := testkit.New(t)
	forked := fork(t, k, liveSession(k), 0)
	k.Agent.Next(testkit.SetOf("mode"), testkit.Pretend())

	forked.Prompt("go on").RequireFailed(fault.SettingRefused)

	requireNoMove(forked)
	require.Empty(t, prompts(k.Agent))
	require.Equal(t, chosen+" #apple", forked.Prompt("once more").RequireCompleted())
}

func TestAForkRefusesItsSourcesNativeSession(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	forked := fork(t, k, s, 0)
	k.Agent.Next(testkit.NewSession, testkit.UseID(s.Info().GetNativeId()))

	forked.Prompt("go on").RequireFailed(fault.SessionReused)

	require.Empty(t, prompts(k.Agent))
	requireNoMove(forked)
	require.Equal(t, chosen+" #apple", forked.Prompt("go on").RequireCompleted())
}

func TestAForkCanHaveAnotherFolderAndMoreLabels(t *testing.T) {
	k := testkit.New(t)
	options, cwd := chosenOptions(), t.TempDir()
	options.Labels = map[string]string{"team": "a", "try": "1"}
	s := afterOneTurn(k, options)

	forked, err := s.ForkWith(k.Context(), agentruntime.ForkOptions{Cwd: cwd, Labels: map[string]string{"try": "2"}})

	require.NoError(t, err)
	require.Equal(t, chosen+" #apple", k.Probe(forked).Prompt("hello").RequireCompleted())
	require.Equal(t, cwd, k.Agent.Calls(testkit.Start)[0].Spec.Cwd)
	require.Equal(t, map[string]string{"team": "a", "try": "2"}, forked.Labels())
	require.Equal(t, options.Labels, s.Info().GetLabels())
}
