package agentruntime_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// replacement is a session whose next run must replace its native session.
type replacement struct {
	*testkit.Session
	kit    *testkit.Kit
	reason messages.TransferReason
	old    string
	// refusals is how many prompts the old native session turns down in that run.
	refusals int
}

func afterUncertainDelivery(k *testkit.Kit) *testkit.Session {
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()
	k.Agent.Next(testkit.Prompt, fail(fault.AgentError, "overloaded"))
	s.Prompt("are you there?").RequireFailed(fault.AgentError)
	mark(k, s)
	return s
}

var reasons = []struct {
	name     string
	reason   messages.TransferReason
	refusals int
	arrange  func(*testkit.Kit) *testkit.Session
}{
	{"resume failed", resumeFailed, 0, func(k *testkit.Kit) *testkit.Session {
		defer k.Agent.ForgetSessions()
		return k.SessionWithHistory()
	}},
	{"delivery uncertain", deliveryUncertain, 0, afterUncertainDelivery},
	{"context exhausted in an earlier run", contextExhausted, 0, func(k *testkit.Kit) *testkit.Session {
		s := liveSession(k)
		k.Agent.Next(testkit.Prompt, testkit.CallTool("read", "cat big.log"), fail(fault.ContextExhausted, "prompt is too long"))
		s.Prompt("read the log").RequireFailed(fault.ContextExhausted)
		mark(k, s)
		return s
	}},
	{"context exhausted in this run", contextExhausted, 1, func(k *testkit.Kit) *testkit.Session {
		defer k.Agent.Next(testkit.Prompt, fail(fault.ContextExhausted, "prompt is too long"))
		return liveSession(k)
	}},
}

// forEachReason runs a test on a kit that prepare, unless it is nil, has seen first.
func forEachReason(t *testing.T, prepare func(*testkit.Agent), test func(*testing.T, *testkit.Kit, replacement)) {
	t.Helper()
	for _, c := range reasons {
		t.Run(c.name, func(t *testing.T) {
			k := testkit.New(t, noStoreRetry)
			if prepare != nil {
				prepare(k.Agent)
			}
			s := c.arrange(k)
			test(t, k, replacement{s, k, c.reason, s.Info().GetNativeId(), c.refusals})
		})
	}
}

// requireNotReplaced holds that nothing of a replacement was recorded, or sent.
func (r replacement) requireNotReplaced(t *testing.T) {
	t.Helper()
	r.RequireNo(&messages.HandoffRecorded{}, &messages.TransferRecorded{}, &messages.ExecutionReady{}, &messages.SettingsChanged{})
	require.Len(t, prompts(r.kit.Agent), r.refusals)
	require.Len(t, r.Stored(&messages.PromptSent{}), r.refusals)
	require.Equal(t, r.old, r.Info().GetNativeId())
}

// requireRecovers holds that the next run has the conversation, on the original where that may still work.
func (r replacement) requireRecovers(t *testing.T) {
	t.Helper()
	mark(r.kit, r.Session)
	require.Equal(t, chosen+" #apple", r.Prompt("once more").RequireCompleted())
	if r.refusals > 0 {
		require.Equal(t, []string{"Prompt " + r.old}, calls(r.kit.Agent, testkit.Prompt))
		return
	}
	if r.reason == resumeFailed {
		require.Equal(t, []string{"LoadSession " + r.old}, calls(r.kit.Agent, testkit.LoadSession))
	}
	only(t, r.Session, &messages.TransferRecorded{Reason: r.reason, FromNativeId: r.old})
	require.Equal(t, [][]string{{handoffText(t, r.Session), "once more"}}, prompts(r.kit.Agent))
}

func TestAReplacementKeepsTheSettingsAndTheConversation(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		run := r.Prompt("go on")

		require.Equal(t, chosen+" #apple", run.RequireCompleted())
		fresh := r.Info().GetNativeId()
		require.NotEqual(t, r.old, fresh)
		require.Equal(t, append([]string{"NewSession"}, restore...), calls(k.Agent, testkit.NewSession, testkit.Set))
		require.Equal(t, []string{handoffText(t, r.Session), "go on"}, lastPrompt(t, k.Agent))
		require.NotContains(t, handoffText(t, r.Session), "go on")
		transfer := only(t, r.Session, &messages.TransferRecorded{})
		only(t, r.Session, &messages.TransferRecorded{
			Reason: r.reason, FromAgent: testkit.AgentName, FromNativeId: r.old, ToAgent: testkit.AgentName, ToNativeId: fresh,
		})
		require.Equal(t, run.ID(), transfer.GetRun())
		require.EqualValues(t, 1+r.refusals, transfer.GetAttempt())
		for _, pattern := range []proto.Message{&messages.ExecutionReady{NativeId: fresh}, &messages.HandoffRecorded{}, &messages.PromptSent{Handoff: true}} {
			require.True(t, k.Store.Together(r.ID(), transfer, only(t, r.Session, pattern)), "%T is in the transfer's commit", pattern)
		}

		mark(k, r.Session)
		r.Prompt("and then").RequireCompleted()
		require.Equal(t, [][]string{{"and then"}}, prompts(k.Agent))
		requireNoMove(r.Session)
	})
}

func TestAReplacementWithTheStoredIDIsAProtocolError(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		k.Agent.Next(testkit.NewSession, testkit.UseID(r.old))

		require.ErrorContains(t, r.Prompt("go on").RequireFailed(fault.SessionReused).Cause(), "same session")

		require.Equal(t, []string{"NewSession"}, calls(k.Agent, testkit.NewSession, testkit.Set), "there is no retry")
		only(t, r.Session, failedWith(fault.SessionReused))
		r.requireNotReplaced(t)
		r.requireRecovers(t)
	})
}

func TestAReplacementWithTheResumedIDIsAProtocolError(t *testing.T) {
	// Each case loads native-1 as "resumed", and then comes to need a replacement.
	for name, arrange := range map[string]func(*testkit.Kit, *testkit.Session){
		"resume failed": func(k *testkit.Kit, _ *testkit.Session) { k.Agent.ForgetTurns(2) },
		"delivery uncertain": func(k *testkit.Kit, s *testkit.Session) {
			k.Agent.ForgetTurns(1)
			k.Agent.Next(testkit.Prompt, fail(fault.AgentError, "overloaded"))
			s.Prompt("are you there?").RequireFailed(fault.AgentError)
		},
		"context exhausted": func(k *testkit.Kit, s *testkit.Session) {
			k.Agent.Next(testkit.Prompt, testkit.CallTool("read", "cat big.log"), fail(fault.ContextExhausted, "prompt is too long"))
			s.Prompt("read the log").RequireFailed(fault.ContextExhausted)
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			s.Prompt("a second turn").RequireCompleted()
			require.NoError(t, s.Park(k.Context()))
			k.Agent.Next(testkit.LoadSession, testkit.UseID("resumed"))
			arrange(k, s)
			mark(k, s)
			r := replacement{Session: s, kit: k, old: s.Info().GetNativeId()}
			k.Agent.Next(testkit.NewSession, testkit.UseID("resumed"))

			require.ErrorContains(t, s.Prompt("go on").RequireFailed(fault.SessionReused).Cause(), "same session")

			require.Equal(t, []string{"NewSession"}, calls(k.Agent, testkit.NewSession, testkit.Set))
			r.requireNotReplaced(t)
			require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())
			require.NotContains(t, calls(k.Agent), "Prompt resumed")
		})
	}
}

func TestAProviderWithNoNativeIDsCanBeReplaced(t *testing.T) {
	forEachReason(t, (*testkit.Agent).HideIDs, func(t *testing.T, k *testkit.Kit, r replacement) {
		require.Equal(t, chosen+" #apple", r.Prompt("go on").RequireCompleted())

		only(t, r.Session, &messages.TransferRecorded{Reason: r.reason})
		require.Equal(t, []string{handoffText(t, r.Session), "go on"}, lastPrompt(t, k.Agent))
		require.Empty(t, r.Info().GetNativeId())
	})
}

func TestStopDuringAReplacementRecordsNothing(t *testing.T) {
	for _, moment := range []testkit.Method{testkit.NewSession, testkit.SetOf("model"), testkit.SetOf("verbose")} {
		t.Run(string(moment), func(t *testing.T) {
			forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
				call := k.Agent.Hold(moment).IgnoreClose()
				run := r.Prompt("go on")
				call.Reached()

				stop := k.Go(r.Session.Session.Stop)
				call.Cancelled()
				call.Release()

				require.NoError(t, stop())
				requireCode(t, run.RequireInterrupted().Cause(), fault.Stopped)
				r.requireNotReplaced(t)
				r.requireRecovers(t)
			})
		})
	}
}

func TestAReplacementThatBeatsTheStopIsInTheLogBeforeTheRunsEnd(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		commit := k.Store.Hold(&messages.TransferRecorded{})
		run := r.Prompt("go on")
		commit.Reached()
		require.Len(t, prompts(k.Agent), r.refusals, "the handoff is not sent before its commit")

		stop := k.Go(r.Session.Session.Stop)
		commit.Release()

		require.NoError(t, stop())
		r.Expect(&messages.TransferRecorded{}, &messages.Event{Run: run.ID(), Payload: &messages.Event_RunEnded{RunEnded: &messages.RunEnded{}}})
		require.Equal(t, chosen+" #apple", r.Prompt("once more").RequireCompleted())
	})
}

func TestOnlyTheCurrentAttemptRecordsAReplacement(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		last := k.Agent.Hold(testkit.SetOf("verbose")).IgnoreClose()
		run := r.Prompt("go on")
		last.Reached()
		stale := uint32(1 + r.refusals)

		steer := k.Go(func(ctx context.Context) error { return r.Steer(ctx, agentruntime.Text("this way")) })
		r.Expect(&messages.UserMessage{Steer: true})
		last.Release()

		require.NoError(t, steer())
		require.Equal(t, chosen+" #apple", run.RequireCompleted())
		moves := r.Stored(&messages.HandoffRecorded{}, &messages.TransferRecorded{})
		if r.refusals == 0 {
			require.Len(t, moves, 2)
		}
		for _, move := range moves {
			require.Equal(t, stale+1, move.GetAttempt())
		}
	})
}

func TestAReplacementThatIsNotStoredChangesNothing(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		k.Store.FailAppends(&messages.TransferRecorded{})

		_, err := r.Run(r.Prompt("go on").ID()).Wait(k.Context())

		requireCode(t, err, fault.Store)
		r.Expect(&messages.RunEnded{})
		r.requireNotReplaced(t)
		k.Store.Heal()
		r.requireRecovers(t)
	})
}

func TestAReplacementThatRefusesASettingGetsNothing(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		k.Agent.Next(testkit.SetOf("mode"), testkit.Pretend())

		r.Prompt("go on").RequireFailed(fault.SettingRefused)

		r.Expect(failedWith(fault.SettingRefused), &messages.RunEnded{})
		require.Equal(t, restore[:2], calls(k.Agent, testkit.Set))
		require.Zero(t, k.Agent.Live())
		r.requireNotReplaced(t)
		r.requireRecovers(t)
	})
}

func TestACrashBeforeAReplacementsCommitLeavesTheOriginal(t *testing.T) {
	forEachReason(t, nil, func(t *testing.T, k *testkit.Kit, r replacement) {
		commit := k.Store.Hold(&messages.TransferRecorded{})
		run := r.Prompt("go on")
		commit.Reached()

		k.Crash()

		run.RequireInterrupted()
		r.requireNotReplaced(t)
		r.requireRecovers(t)
	})
}

func TestAHandoffThatIsNeverAcceptedMakesTheNextRunReplace(t *testing.T) {
	for name, end := range map[string]func(*testkit.Kit, *testkit.Session){
		"stop":  func(_ *testkit.Kit, s *testkit.Session) { s.Stop() },
		"crash": func(k *testkit.Kit, _ *testkit.Session) { k.Crash() },
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := k.SessionWithHistory()
			k.Agent.ForgetSessions()
			turn := k.Agent.Hold(testkit.Prompt, testkit.Say("text is no proof"), testkit.Pause())
			run := s.Prompt("go on")
			turn.Reached()
			end(k, s)
			run.RequireInterrupted()
			first := handoffText(t, s)
			mark(k, s)

			require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())

			only(t, s, &messages.TransferRecorded{Reason: deliveryUncertain, FromNativeId: "native-2", ToNativeId: "native-3"})
			require.NotContains(t, handoffText(t, s), first)
			require.Equal(t, 1, strings.Count(handoffText(t, s), "remember #apple"))
		})
	}
}

func TestAToolCallProvesThatTheHandoffArrived(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()
	k.Agent.Next(testkit.Prompt, testkit.CallTool("read", "cat go.mod"), fail(fault.AgentError, "overloaded"))
	s.Prompt("go on").RequireFailed(fault.AgentError)
	mark(k, s)

	s.Prompt("once more").RequireCompleted()

	require.Equal(t, [][]string{{"once more"}}, prompts(k.Agent))
	requireNoMove(s)
}

func TestAHandoffThatNeverLeftIsStillOwed(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()
	k.Agent.Next(testkit.Prompt, testkit.Fail(driver.ErrNotSent))
	s.Prompt("about #pear").RequireFailed(fault.AgentError)
	mark(k, s)

	require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())

	s.RequireNo(&messages.TransferRecorded{})
}
