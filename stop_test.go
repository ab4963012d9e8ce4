package agentruntime_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestStopInterruptsTheTurnAndTheQueueGoesOn(t *testing.T) {
	k := testkit.New(t)
	s, run, _ := busySession(k)
	next := s.Prompt("next")

	s.Stop()

	only(t, s, &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_INTERRUPTED, StopReason: "cancelled"})
	requireCode(t, run.RequireInterrupted().Cause(), fault.Stopped)
	next.RequireCompleted()
	require.Equal(t, []string{"Prompt native-1", "Prompt native-1"}, calls(k.Agent), "an agent that obeys stays live")
}

func TestStopAllCancelsTheQueueToo(t *testing.T) {
	k := testkit.New(t)
	s, run, _ := busySession(k)
	second, third := s.Prompt("second"), s.Prompt("third")

	require.NoError(t, s.StopAll(k.Context()))

	require.Len(t, s.Stored(&messages.RunEnded{}), 3)
	run.RequireInterrupted()
	requireCode(t, second.RequireCancelled().Cause(), fault.Stopped)
	third.RequireCancelled()
	require.Len(t, prompts(k.Agent), 1)
}

func TestStoppingARunAffectsThatRunAlone(t *testing.T) {
	k := testkit.New(t)
	s, run, turn := busySession(k)
	second, third := s.Prompt("second"), s.Prompt("third")

	require.NoError(t, s.Run(second.ID()).Stop(k.Context()))
	second.RequireCancelled()
	require.NoError(t, s.Run(second.ID()).Stop(k.Context()), "a run that has ended")

	turn.Release()
	run.RequireCompleted()
	third.RequireCompleted()
	require.Equal(t, [][]string{{"work on #pear"}, {"third"}}, prompts(k.Agent))
}

func TestStoppingAnIdleSessionDoesNothing(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	s.Stop()
	require.NoError(t, s.StopAll(k.Context()))

	s.RequireNo(&messages.Event{})
	require.Empty(t, calls(k.Agent))
}

func TestAnAgentThatIgnoresStopIsKilledAfterFiveSeconds(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	turn := k.Agent.Hold(testkit.Prompt).IgnoreCancel()
	run := s.Prompt("hang")
	turn.Reached()

	stop := k.Go(s.Session.Stop)
	turn.Cancelled()
	k.Clock.WaitTimer(5 * time.Second)
	k.Clock.Advance(5*time.Second - time.Millisecond)
	s.RequireNo(&messages.RunEnded{})
	require.Equal(t, 1, k.Agent.Live())
	k.Clock.Advance(time.Millisecond)

	require.NoError(t, stop())
	require.Zero(t, k.Agent.Live())
	requireCode(t, run.RequireInterrupted().Cause(), fault.Stopped)
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
}

func TestStopWorksAtEveryStepOfAStart(t *testing.T) {
	for _, moment := range []testkit.Method{testkit.Start, testkit.LoadSession, testkit.SetOf("model"), testkit.SetOf("verbose")} {
		for _, late := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s late=%t", moment, late), func(t *testing.T) {
				k := testkit.New(t)
				s, call := k.SessionWithHistory(), k.Agent.Hold(moment)
				if late {
					call.IgnoreClose()
				}
				run := s.Prompt("go on")
				call.Reached()

				stop := k.Go(s.Session.Stop)
				call.Cancelled()
				call.Release()

				require.NoError(t, stop())
				requireCode(t, run.RequireInterrupted().Cause(), fault.Stopped)
				s.RequireNo(&messages.PromptSent{}, &messages.ExecutionReady{})
				require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())
				require.Equal(t, [][]string{{"once more"}}, prompts(k.Agent))
				require.Equal(t, 1, k.Agent.Live())
			})
		}
	}
}

func TestStopWorksBetweenTwoLoads(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	load := k.Agent.Hold(testkit.LoadSession, fail(fault.AgentUnavailable, "in use"))
	run := s.Prompt("go on")
	load.Reached()
	load.Release()

	s.Stop()

	run.RequireInterrupted()
	require.Empty(t, prompts(k.Agent))
}

func TestATimeOutStopsItsRunAloneQueuedOrNot(t *testing.T) {
	k := testkit.New(t)
	s, turn := liveSession(k), k.Agent.Hold(testkit.Prompt)
	running := s.Prompt("running", agentruntime.Timeout(30*time.Second))
	queued, last := s.Prompt("queued", agentruntime.Timeout(10*time.Second)), s.Prompt("last")
	turn.Reached()
	k.Clock.WaitTimer(10 * time.Second)

	k.Clock.Advance(10 * time.Second)
	requireCode(t, queued.RequireCancelled().Cause(), fault.TimedOut)
	only(t, s, &messages.RunEnded{})

	k.Clock.Advance(20 * time.Second)
	requireCode(t, running.RequireInterrupted().Cause(), fault.TimedOut)
	last.RequireCompleted()
}

func TestSteerStartsANewAttemptOfTheSameRun(t *testing.T) {
	k := testkit.New(t)
	s, run, _ := busySession(k)
	queued := s.Prompt("queued")

	require.NoError(t, s.Steer(k.Context(), agentruntime.Text("use #plum")))

	require.Equal(t, chosen+" #apple #pear #plum", run.RequireCompleted())
	queued.RequireCompleted()
	require.Equal(t, [][]string{{"work on #pear"}, {"use #plum"}, {"queued"}}, prompts(k.Agent))
	require.Equal(t, run.ID(), only(t, s, &messages.UserMessage{Text: "use #plum", Steer: true}).GetRun())
	require.EqualValues(t, 2, s.Expect(&messages.AttemptEnded{}, &messages.AttemptStarted{}).GetAttempt())
	require.Len(t, s.Stored(&messages.RunEnded{}), 2)
}

func TestSteerSendsTheOldTextIfItWasNeverSent(t *testing.T) {
	k := testkit.New(t)
	s, starting := k.SessionWithHistory(), k.Agent.Hold(testkit.Start)
	run := s.Prompt("first")
	starting.Reached()

	require.NoError(t, s.Steer(k.Context(), agentruntime.Text("second")))
	starting.Release()

	run.RequireCompleted()
	require.Equal(t, [][]string{{"first", "second"}}, prompts(k.Agent))
}

func TestSteerKillsAnAgentThatIgnoresItAndGoesOn(t *testing.T) {
	k := testkit.New(t)
	s, turn := liveSession(k), k.Agent.Hold(testkit.Prompt).IgnoreCancel()
	run := s.Prompt("hang")
	turn.Reached()

	steer := k.Go(func(ctx context.Context) error { return s.Steer(ctx, agentruntime.Text("use #plum")) })
	k.Clock.WaitTimer(5 * time.Second)
	k.Clock.Advance(5 * time.Second)

	require.NoError(t, steer())
	require.Equal(t, chosen+" #apple #plum", run.RequireCompleted())
	require.Equal(t, [][]string{{"hang"}, {"use #plum"}}, prompts(k.Agent))
}

func TestSteersThatOvertakeEachOtherAreAllSent(t *testing.T) {
	k := testkit.New(t)
	s, turn := liveSession(k), k.Agent.Hold(testkit.Prompt).IgnoreCancel()
	run := s.Prompt("work")
	turn.Reached()

	require.NoError(t, s.Steer(k.Context(), agentruntime.Text("left")))
	require.NoError(t, s.Steer(k.Context(), agentruntime.Text("no, right")))
	turn.Release()

	run.RequireCompleted()
	require.Equal(t, [][]string{{"work"}, {"left", "no, right"}}, prompts(k.Agent))
}

func TestSteerNeedsARun(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	requireCode(t, s.Steer(k.Context(), agentruntime.Text("left")), fault.NothingPending)

	s.RequireNo(&messages.Event{})
}
