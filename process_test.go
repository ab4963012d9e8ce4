package agentruntime_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func waiting() *messages.ExecutionProgressed {
	return &messages.ExecutionProgressed{Status: statusWaiting}
}

func TestAtTheCapTheLeastRecentlyUsedIdleAgentIsParked(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{Processes: 2}))
	parked, older, newer := k.SessionWithHistory(), liveSession(k), liveSession(k)
	k.Clock.Advance(time.Second)
	older.Prompt("used again").RequireCompleted()
	k.Agent.Mark()
	starting := k.Agent.Hold(testkit.Start)

	run := parked.Prompt("hello")
	starting.Reached()

	require.Equal(t, 1, k.Agent.Live(), "room is made first")
	require.Equal(t, newer.ID(), k.Agent.Calls(testkit.Close)[0].Spec.Session)
	starting.Release()
	run.RequireCompleted()
	older.RequireNo(&messages.ExecutionStopped{})
	require.Equal(t, chosen+" #apple", newer.Prompt("hello").RequireCompleted())
	require.Equal(t, 2, k.Agent.Live())
}

func TestWithNoIdleAgentRunsWaitInOrderVisiblyAndStoppably(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{Processes: 1}))
	waiters := []*testkit.Session{k.SessionWithHistory(), k.SessionWithHistory(), k.SessionWithHistory()}
	_, busy, turn := busySession(k)
	var runs []*testkit.Run
	for _, s := range waiters {
		runs = append(runs, s.Prompt("hello"))
		s.Expect(waiting())
		require.Equal(t, statusWaiting, s.Info().GetExecution().GetStatus())
	}

	k.Clock.Advance(time.Hour)
	waiters[1].Stop()
	runs[1].RequireInterrupted()
	require.Empty(t, calls(k.Agent, testkit.Start))
	turn.Release()

	busy.RequireCompleted()
	runs[0].RequireCompleted()
	runs[2].RequireCompleted()
	var started []string
	for _, call := range k.Agent.Calls(testkit.Start) {
		started = append(started, call.Spec.Session)
	}
	require.Equal(t, []string{waiters[0].ID(), waiters[2].ID()}, started)
}

func TestOnlySoManyAgentsStartAtOnce(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{Starting: 1}))
	first, second := k.SessionWithHistory(), k.SessionWithHistory()
	starting := k.Agent.Hold(testkit.Start)
	k.Agent.Hold(testkit.Prompt)
	first.Prompt("hello")
	starting.Reached()

	second.Prompt("hello")
	second.Expect(waiting())
	require.Len(t, calls(k.Agent, testkit.Start), 1)

	starting.Release()
	second.Expect(&messages.ExecutionReady{})
	first.Expect(&messages.ExecutionReady{})
	require.Equal(t, 2, k.Agent.Live())
}

func TestHungStartsOfOneAgentNeitherDelayNorParkAnother(t *testing.T) {
	other := testkit.NewAgent(t)
	k := testkit.New(t, withLimits(agentruntime.Limits{Processes: 3, Starting: 1}), withAgent("other", other))
	hung := []*testkit.Session{k.SessionWithHistory(), k.SessionWithHistory(), k.SessionWithHistory(), k.SessionWithHistory()}
	idle := k.NewSession(agentruntime.SessionOptions{Agent: "other"})
	starting := k.Agent.Hold(testkit.Start)
	hung[0].Prompt("hello")
	starting.Reached()
	for _, s := range hung[1:] {
		s.Prompt("hello")
		s.Expect(waiting())
	}

	late := k.NewSession(agentruntime.SessionOptions{Agent: "other"})

	late.Prompt("hello").RequireCompleted()
	late.RequireNo(waiting())
	idle.RequireNo(&messages.ExecutionStopped{})
	require.Len(t, calls(k.Agent, testkit.Start), 1)
	starting.Release()
}

func TestManySessionsShareAFewAgents(t *testing.T) {
	const room = 3
	var peak atomic.Int64
	agent := testkit.NewAgent(t)
	counted := providerFunc(func(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
		conn, err := agent.Start(ctx, spec, host)
		if live := int64(agent.Live()); live > room {
			peak.Store(live)
		}
		return conn, err
	})
	k := testkit.New(t, withLimits(agentruntime.Limits{Processes: room, Starting: 2}), withAgent(testkit.AgentName, counted))
	var sessions []*testkit.Session
	for range 12 {
		sessions = append(sessions, k.NewSession(chosenOptions()))
	}

	var runs []*testkit.Run
	for _, s := range slices.Repeat(sessions, 3) {
		runs = append(runs, s.Prompt("remember #apple"))
	}

	for _, run := range runs {
		require.Equal(t, chosen+" #apple", run.RequireCompleted())
	}
	require.Zero(t, peak.Load(), "the cap was passed")
}

type providerFunc func(context.Context, driver.Spec, driver.Host) (driver.Conn, error)

func (f providerFunc) Start(ctx context.Context, spec driver.Spec, host driver.Host) (driver.Conn, error) {
	return f(ctx, spec, host)
}

func TestAFailedStartGivesItsRoomBack(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{Processes: 1, Starting: 1}))
	s := k.SessionWithHistory()
	k.Agent.Next(testkit.Start, testkit.Fail(errors.New("not installed")))

	require.ErrorContains(t, s.Prompt("hello").RequireFailed(fault.LaunchFailed).Cause(), "not installed")

	liveSession(k)
}

func TestAnIdleAgentIsParkedAndItsSessionLeavesMemoryUnnoticed(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	next, stop := iter.Pull2(s.Follow(k.Context(), s.Info().GetLastSeq()))
	defer stop()

	k.Clock.WaitTimer(15 * time.Minute)
	k.Clock.Advance(15 * time.Minute)
	event, err, _ := next()
	require.NoError(t, err)
	require.NotNil(t, event.GetExecutionStopped())
	k.Clock.WaitTimer(time.Minute)
	require.Zero(t, k.Agent.Live())
	k.Clock.Advance(time.Minute)

	require.Equal(t, statusStopped, s.Info().GetExecution().GetStatus())
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	event, err, _ = next()
	require.NoError(t, err)
	require.Equal(t, "hello", event.GetUserMessage().GetText(), "a follower goes on")
	requireNoMove(s)
}

func TestAPromptThatCrossesAnUnloadIsAnswered(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{ParkAfter: time.Millisecond, UnloadAfter: time.Millisecond}))
	s := liveSession(k)
	k.Clock.SkipWaits(time.Millisecond)

	for range 40 {
		require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	}
}

func TestAHungSessionDelaysNoOther(t *testing.T) {
	for _, method := range []testkit.Method{testkit.Start, testkit.NewSession, testkit.Set, testkit.Prompt, testkit.Close} {
		t.Run(string(method), func(t *testing.T) {
			k := testkit.New(t)
			s, hung := liveSession(k), k.Agent.Hold(method).IgnoreClose()
			k.Go(func(ctx context.Context) error {
				err := s.Restart(ctx)
				if err == nil {
					_, err = s.Session.Prompt(ctx, agentruntime.Text("hello"))
				}
				return err
			})
			hung.Reached()

			other := liveSession(k)

			require.NoError(t, other.Restart(k.Context()))
			require.NoError(t, other.Delete(k.Context()))
			require.Equal(t, chosen, settings(s), "and it still answers")
		})
	}
}

func TestDeleteEndsTheRunsAndTheAgentAndFreesTheName(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Name: "fix-ci"})
	turn := k.Agent.Hold(testkit.Prompt)
	var waits []func() error
	for range 2 {
		run := s.Run(s.Prompt("work").ID())
		waits = append(waits, k.Go(func(ctx context.Context) error {
			_, err := run.Wait(ctx)
			return err
		}))
	}
	turn.Reached()

	require.NoError(t, s.Delete(k.Context()))

	require.Zero(t, k.Agent.Live())
	for _, wait := range waits {
		require.ErrorAs(t, wait(), new(*agentruntime.Error))
	}
	require.Len(t, prompts(k.Agent), 1)
	require.NotEqual(t, s.ID(), k.NewSession(agentruntime.SessionOptions{Name: "fix-ci"}).ID())
}
