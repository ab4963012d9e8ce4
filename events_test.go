package agentruntime_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func requireNoGaps(t *testing.T, events []*messages.Event, after uint64) {
	t.Helper()
	for i, event := range events {
		require.Equal(t, after+uint64(i)+1, event.GetSeq())
	}
}

func toolCalls(n int) (steps []testkit.Step) {
	for i := range n {
		steps = append(steps, testkit.CallTool("read", strconv.Itoa(i)))
	}
	return steps
}

func TestALogIsNumberedFromOneAndCanBeReadFromAnyNumber(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()

	all := collect(t, s.Events(k.Context(), 0))

	require.Equal(t, s.ID(), all[0].GetSessionCreated().GetId())
	require.Len(t, all, int(s.Info().GetLastSeq()))
	for after := range uint64(len(all) + 1) {
		rest := collect(t, s.Events(k.Context(), after))
		require.Len(t, rest, len(all)-int(after))
		requireNoGaps(t, rest, after)
	}
}

func TestNothingIsAcknowledgedPublishedOrShownBeforeItsCommit(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	last := s.Info().GetLastSeq()
	commit := k.Store.Hold(&messages.UserMessage{})
	var released atomic.Bool
	early := func(what string) { assert.True(t, released.Load(), "%s before the commit", what) }
	published := k.Go(func(ctx context.Context) error {
		for _, err := range s.Follow(ctx, last) {
			early("published")
			return err
		}
		return errors.New("the events ended")
	})
	acknowledged := k.Go(func(ctx context.Context) error {
		defer early("acknowledged")
		_, err := s.Session.Prompt(ctx, agentruntime.Text("hello"))
		return err
	})
	commit.Reached()

	require.Equal(t, last, s.Info().GetLastSeq())
	s.RequireNo(&messages.Event{})
	require.Empty(t, calls(k.Agent))
	released.Store(true)
	commit.Release()

	require.NoError(t, errors.Join(published(), acknowledged()))
}

func TestASubscriberThatStallsLosesNothingAndSlowsNobody(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	after := s.Info().GetLastSeq() - 1
	next, stop := iter.Pull2(s.Follow(k.Context(), after))
	defer stop()
	first, err, _ := next()
	require.NoError(t, err)

	big := testkit.Send(&messages.ToolCall{Id: "big", Json: strings.Repeat("x", 256<<10)})
	for range 4 {
		k.Agent.Next(testkit.Prompt, append(toolCalls(1500), slices.Repeat([]testkit.Step{big}, 8)...)...)
		s.Prompt("flood").RequireCompleted()
	}

	got := []*messages.Event{first}
	for range s.Info().GetLastSeq() - first.GetSeq() {
		event, err, _ := next()
		require.NoError(t, err)
		got = append(got, event)
	}
	requireNoGaps(t, got, after)
	require.Len(t, s.Stored(&messages.ToolCall{}), 4*1508)
}

func TestSubscribersThatJoinMidTurnGetEveryEventOnce(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, toolCalls(1000)...)
	run := s.Prompt("flood")
	seen := make([][]*messages.Event, 6)
	var waits []func() error
	for i := range seen {
		s.Expect(&messages.ToolCall{Id: strconv.Itoa(i * 150)})
		waits = append(waits, k.Go(func(ctx context.Context) error {
			for event, err := range s.Follow(ctx, run.ID()) {
				if seen[i] = append(seen[i], event); err != nil || event.GetRunEnded() != nil {
					return err
				}
			}
			return errors.New("the events ended")
		}))
	}

	for i, wait := range waits {
		require.NoError(t, wait())
		requireNoGaps(t, seen[i], run.ID())
	}
}

func TestARunsEventsAreItsOwnAndEndWithIt(t *testing.T) {
	k := testkit.New(t)
	s, first, turn := busySession(k)
	second := s.Prompt("second")
	turn.Release()
	second.RequireCompleted()

	for _, run := range []*testkit.Run{first, second} {
		events := collect(t, s.Run(run.ID()).Events(k.Context()))

		require.Equal(t, run.ID(), events[0].GetSeq())
		require.NotNil(t, events[0].GetUserMessage())
		require.NotNil(t, events[len(events)-1].GetRunEnded())
		require.Len(t, events, len(s.Stored(&messages.Event{Run: run.ID()})))
	}
}

func TestTextIsPublishedAtOnceAndMergingKeepsItsOrder(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	steps, want := []testkit.Step{testkit.Say("first"), testkit.Pause()}, "first"
	for i := range 500 {
		steps, want = append(steps, testkit.Say(fmt.Sprintf(" %d", i))), fmt.Sprintf("%s %d", want, i)
	}
	turn := k.Agent.Hold(testkit.Prompt, append(steps, testkit.CallTool("read", "ls"), testkit.Say("last"))...)
	run := s.Prompt("count")

	s.Expect(&messages.AgentMessage{Text: "first"})
	turn.Release()

	require.Equal(t, want+"\n\nlast", run.RequireCompleted())
	s.Expect(&messages.ToolCall{}, &messages.AgentMessage{Text: "last"})
}

func TestUpdatesBetweenTurnsAreKeptUnlessTheyAreAnothersOrTheRuntimesOwn(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	unknown := &messages.OtherUpdate{Kind: "weather", Json: `{"sky": "blue"}`}

	k.Agent.Act(s.ID(), testkit.UseID("stranger"), testkit.Say("not ours"), testkit.Change("mode", "plan"))
	k.Agent.Act(s.ID(), testkit.Send(&messages.ContextReset{}), testkit.Say("done \xff"), testkit.Send(unknown), testkit.Send(&messages.Usage{Used: 9}))

	require.Zero(t, s.Expect(&messages.AgentMessage{Text: "done \uFFFD"}).GetRun())
	s.Expect(unknown, &messages.Usage{})
	require.Len(t, s.Stored(&messages.Event{}), 3)
	require.EqualValues(t, 9, s.Info().GetUsage().GetUsed())
}

func TestWhatAnAgentSaysWhileItIsLoadedIsNotRecorded(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.Next(testkit.LoadSession, testkit.Say("an old reply"), testkit.CallTool("read", "an old call"))

	s.Prompt("hello").RequireCompleted()

	s.RequireNo(&messages.AgentMessage{Text: "an old reply"}, &messages.ToolCall{})
}

func TestAFollowerEndsWithItsSessionOrItsRuntime(t *testing.T) {
	for code, end := range map[messages.FailureCode]func(*testkit.Kit, *testkit.Session) error{
		fault.NotFound: func(k *testkit.Kit, s *testkit.Session) error { return s.Delete(k.Context()) },
		fault.Closed:   func(k *testkit.Kit, _ *testkit.Session) error { return k.Runtime.Close(k.Context()) },
	} {
		t.Run(code.Error(), func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			next, stop := iter.Pull2(s.Follow(k.Context(), 0))
			defer stop()
			_, err, more := next()

			require.NoError(t, end(k, s))

			for err == nil && more {
				_, err, more = next()
			}
			requireCode(t, err, code)
		})
	}
}
