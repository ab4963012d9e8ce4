package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/testkit"
)

func summary(run *messages.RunSummary) string {
	return run.GetMessage() + " " + strings.ToLower(strings.TrimPrefix(run.GetStatus().String(), "RUN_STATUS_"))
}

func prompt(t *testing.T, k *testkit.Kit, words string) uint64 {
	t.Helper()
	return do[*messages.PromptResponse](t, k, &messages.PromptRequest{Session: "s", Content: text(words), Key: "key of " + words}).GetRun()
}

func wait(t *testing.T, k *testkit.Kit, run uint64) stream[*messages.WaitResponse] {
	return open(t, k.Runtime.Wait(k.Context(), &messages.WaitRequest{Session: "s", Run: run}))
}

func TestRunsAreListedInPagesOfAnySizeAndFoundByKey(t *testing.T) {
	k := newKit(t, ownStore(t))
	named(k, "s", nil).Prompt("one").RequireCompleted()
	turn := k.Agent.Hold(testkit.Prompt)
	defer turn.Release()
	prompt(t, k, "two")
	turn.Reached()
	dropped := prompt(t, k, "three")
	prompt(t, k, "four")
	do[*messages.StopResponse](t, k, &messages.StopRequest{Session: "s", Run: dropped})

	for size := range uint32(6) {
		var all []string
		for request := (&messages.ListRunsRequest{Session: "s", PageSize: size}); ; {
			page := do[*messages.ListRunsResponse](t, k, request)
			require.NotEmpty(t, page.GetRuns())
			for _, run := range page.GetRuns() {
				all = append(all, summary(run))
			}
			if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
				break
			}
		}
		require.Equal(t, []string{"one completed", "two running", "three cancelled", "four queued"}, all)
	}
	found := do[*messages.ListRunsResponse](t, k, &messages.ListRunsRequest{Session: "s", Key: "key of three"})
	require.Len(t, found.GetRuns(), 1)
	require.Equal(t, []any{dropped, "three cancelled", ""}, []any{found.GetRuns()[0].GetId(), summary(found.GetRuns()[0]), found.GetNextPageToken()})
	require.Empty(t, do[*messages.ListRunsResponse](t, k, &messages.ListRunsRequest{Session: "s", Key: "unused"}).GetRuns())
	require.ErrorIs(t, refusal(k, &messages.ListRunsRequest{Session: "s", PageToken: "nonsense"}), fault.Invalid)
}

type countingStore struct {
	store.Store
	events atomic.Int64
}

func (c *countingStore) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	events, err := c.Store.Read(ctx, id, r)
	c.events.Add(int64(len(events)))
	return events, err
}

func TestAPageOfRunsAndAWaitReadOnlyTheirPartOfTheLog(t *testing.T) {
	counted := &countingStore{Store: openDB(t)}
	k := newKit(t, func(c *agentruntime.Config) { c.Store = counted })
	s := named(k, "s", nil)
	for i := range 20 {
		k.Agent.Next(testkit.Prompt, testkit.Say(strings.Repeat("long ", 20_000)))
		wait(t, k, prompt(t, k, fmt.Sprint(i))).next()
	}
	for _, read := range []func(){
		func() { do[*messages.ListRunsResponse](t, k, &messages.ListRunsRequest{Session: "s", PageSize: 1}) },
		func() {
			do[*messages.ListRunsResponse](t, k, &messages.ListRunsRequest{Session: "s", Key: "key of 10"})
		},
		func() { wait(t, k, 0).next() },
	} {
		counted.events.Store(0)
		read()
		require.Less(t, counted.events.Load(), int64(s.Info().GetLastSeq()/4))
	}
}

func TestWaitHasHeartbeatsUntilTheQueueIsEmpty(t *testing.T) {
	k := newKit(t, ownStore(t))
	named(k, "s", nil)
	require.Nil(t, wait(t, k, 0).next().GetRun(), "it has had no run")

	turn := k.Agent.Hold(testkit.Prompt)
	k.Agent.Next(testkit.Prompt, testkit.Say("let me see"), testkit.CallTool("read", "Read"), testkit.Say("it is "))
	first := prompt(t, k, "one")
	turn.Reached()
	waiting := wait(t, k, 0)
	advanced := k.Go(func(context.Context) error {
		k.Clock.WaitTimer(heartbeat)
		k.Clock.Advance(heartbeat)
		return nil
	})
	require.Empty(t, waiting.next().GetSession())
	require.NoError(t, advanced())

	prompt(t, k, "two")
	turn.Release()
	last := waiting.next()
	require.Equal(t, []string{"s", "two completed"}, []string{last.GetName(), summary(last.GetRun())})
	require.True(t, strings.HasPrefix(last.GetFinal(), "it is "), last.GetFinal())
	require.NoError(t, waiting.failure())
	require.Equal(t, "two completed", summary(wait(t, k, 0).next().GetRun()))
	require.Equal(t, "one completed", summary(wait(t, k, first).next().GetRun()))
	for _, run := range []uint64{1, first + 1, 1 << 63} {
		require.ErrorIs(t, wait(t, k, run).failure(), fault.Invalid)
	}
}

func TestWaitGivesTheEndOfRunsThatACrashLeft(t *testing.T) {
	k := newKit(t, ownStore(t))
	named(k, "s", nil)
	turn := k.Agent.Hold(testkit.Prompt)
	cut := prompt(t, k, "one")
	turn.Reached()
	prompt(t, k, "two")
	k.Crash()
	require.Equal(t, "two completed", summary(wait(t, k, 0).next().GetRun()))
	run := wait(t, k, cut).next().GetRun()
	require.Equal(t, "one interrupted", summary(run))
	require.ErrorIs(t, run.GetCause(), fault.Closed)
}

func TestWaitFailsIfTheRunsEndCannotBeStored(t *testing.T) {
	k := newKit(t, func(c *agentruntime.Config) { c.Limits.StoreRetry = 1 })
	named(k, "s", nil)
	turn := k.Agent.Hold(testkit.Prompt)
	prompt(t, k, "one")
	turn.Reached()
	released := k.Go(func(context.Context) error {
		k.Clock.WaitTimer(heartbeat)
		k.Clock.Advance(heartbeat)
		return nil
	})
	waiting := wait(t, k, 0)
	waiting.next()
	require.NoError(t, released())
	k.Store.FailAppends(&messages.RunEnded{})
	turn.Release()
	require.ErrorIs(t, waiting.failure(), fault.Store)
}
