package agentruntime_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// resetPath is one way to a fresh context, and the calls with which it opens a native session.
type resetPath struct {
	name    string
	reset   func(*agentruntime.Session, context.Context) error
	opening []string
}

func (p resetPath) run(k *testkit.Kit, s *testkit.Session) error { return p.start(k, s)() }

func (p resetPath) start(k *testkit.Kit, s *testkit.Session) (wait func() error) {
	session := s.Session
	return k.Go(func(ctx context.Context) error { return p.reset(session, ctx) })
}

func onBothPaths(t *testing.T, test func(*testing.T, *testkit.Kit, resetPath), configure ...func(*agentruntime.Config)) {
	t.Helper()
	for _, path := range []resetPath{
		{"Reset", (*agentruntime.Session).Reset, []string{"NewSession"}},
		{"Restart", (*agentruntime.Session).Restart, []string{"Close", "Start", "NewSession"}},
	} {
		t.Run(path.name, func(t *testing.T) { test(t, testkit.New(t, configure...), path) })
	}
}

// requireNoReset holds that a reset of a liveSession did not happen.
func requireNoReset(t *testing.T, k *testkit.Kit, s *testkit.Session) {
	t.Helper()
	s.RequireNo(&messages.ExecutionReady{}, &messages.ContextReset{}, &messages.SettingsChanged{})
	require.Empty(t, prompts(k.Agent))
	require.NotContains(t, calls(k.Agent), "CloseSession native-1")
	require.Equal(t, "native-1", s.Info().GetNativeId())
	require.Equal(t, chosen, settings(s))
}

func TestResetRestoresModelThenModeThenOptionsByID(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)

		require.NoError(t, path.run(k, s))

		require.Equal(t, slices.Concat(path.opening, restore),
			calls(k.Agent, testkit.Close, testkit.Start, testkit.NewSession, testkit.LoadSession, testkit.Set, testkit.Prompt))
		for _, call := range k.Agent.Calls(testkit.Set) {
			require.Equal(t, "native-2", call.NativeID)
		}
		ready := s.Expect(&messages.ExecutionStarted{Number: 2}, &messages.ExecutionReady{NativeId: "native-2"})
		require.True(t, k.Store.Together(s.ID(), ready, only(t, s, &messages.ContextReset{})))
		require.Equal(t, chosen, s.Prompt("hello").RequireCompleted(), "the settings are kept and #apple is forgotten")
		require.Equal(t, []string{"Prompt native-2"}, calls(k.Agent, testkit.Prompt))
		require.Equal(t, 1, k.Agent.Live())
		requireNoMove(s)
	})
}

func TestResetSendsValuesThatTheAgentClaimsToHave(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := afterOneTurn(k, agentruntime.SessionOptions{})

		require.NoError(t, path.run(k, s))

		require.Equal(t, []string{"Set model=small", "Set mode=ask", "Set effort=low", "Set verbose=off"}, calls(k.Agent, testkit.Set))
	})
}

func TestResetPublishesNothingUntilTheLastSettingIsInForce(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		last := k.Agent.Hold(testkit.SetOf("verbose"))
		wait := path.start(k, s)
		last.Reached()
		run := s.Prompt("hello")

		requireNoReset(t, k, s)

		last.Release()
		require.NoError(t, wait())
		require.Equal(t, chosen, run.RequireCompleted())
	})
}

func TestDefaultsAnnouncedDuringARestoreAreNeitherStoredNorPublished(t *testing.T) {
	for _, moment := range []testkit.Method{testkit.NewSession, testkit.SetOf("model"), testkit.SetOf("mode"), testkit.SetOf("effort"), testkit.SetOf("verbose")} {
		t.Run(string(moment), func(t *testing.T) {
			onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
				s := liveSession(k)
				k.Agent.Next(moment, testkit.AnnounceDefaults())

				require.NoError(t, path.run(k, s))

				require.Equal(t, restore, calls(k.Agent, testkit.Set))
				require.Equal(t, chosen, settings(s))
				require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
				s.RequireNo(&messages.SettingsChanged{}, &messages.OtherUpdate{})
			})
		})
	}
}

func TestASettingThatALaterStepUndoesFailsTheReset(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Agent.Next(testkit.SetOf("verbose"), testkit.Change("mode", "ask"))

		failure := failureOf(t, path.run(k, s), fault.SettingRefused)

		require.Equal(t, "mode", failure.GetSetting().GetField())
		requireNoReset(t, k, s)
	})
}

func TestEachRefusedFieldFailsTheResetClosed(t *testing.T) {
	fields := []*messages.RefusedSetting{
		{Field: "model", Value: "large", Offered: []string{"small", "large", "tiny"}},
		{Field: "mode", Value: "plan", Offered: []string{"ask", "plan", "auto"}},
		{Field: "effort", Value: "high", Offered: []string{"low", "high"}},
		{Field: "verbose", Value: "on", Offered: []string{"off", "on"}},
	}
	for i, want := range fields {
		for how, refusal := range map[string]testkit.Step{"refused": testkit.Fail(errors.New("no")), "not in force": testkit.Pretend()} {
			t.Run(want.GetField()+" "+how, func(t *testing.T) {
				onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
					s := liveSession(k)
					k.Agent.Next(testkit.SetOf(want.GetField()), refusal)

					failure := failureOf(t, path.run(k, s), fault.SettingRefused)

					only(t, s, failedWith(fault.SettingRefused))
					require.Zero(t, k.Agent.Live())
					require.True(t, proto.Equal(want, failure.GetSetting()), "%v", failure.GetSetting())
					for _, word := range append([]string{want.GetField(), want.GetValue()}, want.GetOffered()...) {
						require.ErrorContains(t, failure, word)
					}
					require.Equal(t, restore[:i+1], calls(k.Agent, testkit.Set))
					require.Equal(t, statusFailed, s.Info().GetExecution().GetStatus())
					requireNoReset(t, k, s)

					require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
					require.Equal(t, []string{"Prompt native-1"}, calls(k.Agent, testkit.Prompt))
					requireNoMove(s)
				})
			})
		}
	}
}

func TestTheCallerOfARefusedResetWaitsForTheRecordAndForTheAgentsEnd(t *testing.T) {
	for name, hold := range map[string]func(*testkit.Kit) *testkit.Hold{
		"record": func(k *testkit.Kit) *testkit.Hold { return k.Store.Hold(&messages.ExecutionFailed{}) },
		"end":    func(k *testkit.Kit) *testkit.Hold { return k.Agent.Hold(testkit.Close).IgnoreCancel() },
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
				s := liveSession(k)
				refusing := k.Agent.Hold(testkit.SetOf("mode"), testkit.Fail(errors.New("no")))
				var released atomic.Bool
				wait := k.Go(func(ctx context.Context) error {
					err := path.reset(s.Session, ctx)
					assert.True(t, released.Load(), "the caller was answered too early")
					return err
				})
				refusing.Reached()
				held := hold(k)
				refusing.Release()
				held.Reached()

				// A read of the database gives a premature answer the time to arrive.
				s.RequireNo(&messages.ExecutionReady{}, &messages.ContextReset{})
				released.Store(true)
				held.Release()

				requireCode(t, wait(), fault.SettingRefused)
			})
		})
	}
}

func TestPromptsBehindAFailedResetFailWithItsCause(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		refusing := k.Agent.Hold(testkit.SetOf("mode"), testkit.Fail(errors.New("no")))
		wait := path.start(k, s)
		refusing.Reached()
		runs := []*testkit.Run{s.Prompt("one"), s.Prompt("two")}

		refusing.Release()

		requireCode(t, wait(), fault.SettingRefused)
		for _, run := range runs {
			require.Equal(t, "mode", run.RequireFailed(fault.SettingRefused).Cause().GetSetting().GetField())
		}
		requireNoReset(t, k, s)
	})
}

func TestStopAbortsAReset(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		last := k.Agent.Hold(testkit.SetOf("verbose")).IgnoreClose()
		reset := path.start(k, s)
		last.Reached()

		stop := k.Go(s.Session.Stop)
		last.Cancelled()
		last.Release()

		require.NoError(t, stop())
		requireCode(t, reset(), fault.Stopped)
		requireNoReset(t, k, s)
		require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	})
}

func TestAResetThatIsNotStoredDidNotHappen(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Store.FailAppends(&messages.ContextReset{})

		requireCode(t, path.run(k, s), fault.Store)

		requireNoReset(t, k, s)
		require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	}, noStoreRetry)
}

func TestResetWorksWithNoAgentRunning(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := k.SessionWithHistory()

		require.NoError(t, path.run(k, s))

		require.Equal(t, slices.Concat([]string{"Start", "NewSession"}, restore), calls(k.Agent))
		require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
	})
}

func TestResetIsABoundaryForHandoffsButNotForTheUser(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		require.NoError(t, path.run(k, s))
		s.Prompt("remember #pear").RequireCompleted()
		require.NoError(t, s.Park(k.Context()))
		k.Agent.ForgetSessions()

		require.Equal(t, chosen+" #pear", s.Prompt("go on").RequireCompleted())

		require.NotContains(t, handoffText(t, s), "apple")
		require.Equal(t, []string{"remember #apple", "remember #pear", "go on"}, userMessages(t, s))
	})
}

func TestResetForgetsAHandoffThatIsOwed(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := afterUncertainDelivery(k)

		require.NoError(t, path.run(k, s))

		require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
		require.Equal(t, [][]string{{"hello"}}, prompts(k.Agent))
		requireNoMove(s)
	})
}

func TestTheOldNativeSessionIsClosedAfterTheCommit(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	commit, closing := k.Store.Hold(&messages.ContextReset{}), k.Agent.Hold(testkit.CloseSession)

	wait := k.Go(s.Reset)
	commit.Reached()
	s.RequireNo(&messages.ContextReset{})
	require.Empty(t, calls(k.Agent, testkit.CloseSession))

	commit.Release()
	closing.Reached()
	closing.Release()
	require.NoError(t, wait())
	require.Equal(t, []string{"CloseSession native-1"}, calls(k.Agent, testkit.CloseSession))
}

func TestAnOldSessionThatWillNotCloseDoesNotFailTheReset(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.CloseSession, testkit.Fail(errors.New("method not found")))

	require.NoError(t, s.Reset(k.Context()))

	require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
}

func TestResetFallsBackToARestartWithTheSameSnapshot(t *testing.T) {
	for name, first := range map[string][]testkit.Step{
		"an error":    {testkit.Fail(errors.New("one session only"))},
		"the same id": {testkit.UseID("native-1"), testkit.AnnounceDefaults()},
		"a death":     {testkit.Die("exit status 1")},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			k.Agent.Next(testkit.NewSession, first...)

			require.NoError(t, s.Reset(k.Context()))

			require.Equal(t, slices.Concat([]string{"NewSession", "Start", "NewSession"}, restore), calls(k.Agent, testkit.Start, testkit.NewSession, testkit.Set))
			require.Equal(t, "native-3", s.Info().GetNativeId())
			require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
			require.Equal(t, 1, k.Agent.Live())
			only(t, s, &messages.ContextReset{})
		})
	}
}

func TestResetFailsIfARestartHandsBackTheSameSessionToo(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Agent.Next(testkit.NewSession, testkit.UseID("native-1"))
		k.Agent.Next(testkit.NewSession, testkit.UseID("native-1"))

		requireCode(t, path.run(k, s), fault.SessionReused)

		require.Len(t, calls(k.Agent, testkit.Start), 1)
		require.Empty(t, calls(k.Agent, testkit.Set))
		only(t, s, failedWith(fault.SessionReused))
		requireNoReset(t, k, s)
	})
}

func TestResetWorksWithoutNativeIDs(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		k.Agent.HideIDs()
		s := liveSession(k)

		require.NoError(t, path.run(k, s))

		require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
		require.Equal(t, slices.Concat(path.opening, restore, []string{"Prompt"}), calls(k.Agent))
	})
}
