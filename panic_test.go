package agentruntime_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestAPanicInTheAgentFailsOnlyItsRun(t *testing.T) {
	for _, method := range []testkit.Method{testkit.Start, testkit.LoadSession, testkit.Set, testkit.Prompt} {
		t.Run(string(method), func(t *testing.T) {
			k := testkit.New(t)
			s, bystander := k.SessionWithHistory(), liveSession(k)
			k.Agent.Next(method, testkit.Panic("boom"))

			require.ErrorContains(t, s.Prompt("hello").RequireFailed(fault.Internal).Cause(), "boom")

			s.Expect(failedWith(fault.Internal), &messages.RunEnded{})
			require.Equal(t, 1, k.Agent.Live())
			bystander.RequireNo(&messages.Event{})
			require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())
			requireNoMove(s)
		})
	}
}

func TestAPanicDuringAResetLeavesTheOldConversation(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Agent.Next(testkit.SetOf("mode"), testkit.Panic("boom"))

		requireCode(t, path.run(k, s), fault.Internal)

		requireNoReset(t, k, s)
		require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	})
}

func TestAPanicWhileClosingHarmsNothing(t *testing.T) {
	k := testkit.New(t, withLimits(agentruntime.Limits{Processes: 1}))
	s := liveSession(k)
	closing := k.Agent.Hold(testkit.CloseSession, testkit.Panic("boom"))
	k.Agent.Next(testkit.Close, testkit.Panic("boom"))

	require.NoError(t, s.Reset(k.Context()))
	closing.Reached()
	closing.Release()
	require.NoError(t, s.Park(k.Context()))

	require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
}

// panicky is a store whose appends panic while it is armed.
type panicky struct {
	store.Store
	armed atomic.Bool
}

func (p *panicky) Append(ctx context.Context, batches []store.Batch) []error {
	if p.armed.Swap(false) {
		panic("boom")
	}
	return p.Store.Append(ctx, batches)
}

func TestAPanicInTheStoreIsAFailedWrite(t *testing.T) {
	db := openStore(t)
	faulty := &panicky{Store: db}
	k := testkit.New(t, noStoreRetry, func(c *agentruntime.Config) { c.Store = faulty })
	s := liveSession(k)
	faulty.armed.Store(true)

	_, err := s.Session.Prompt(k.Context(), agentruntime.Text("about #pear"))

	require.ErrorContains(t, err, "boom")
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
}

// trap is a clock that panics once, in whichever actor arms a timer of that length.
type trap struct {
	agentruntime.Clock
	length atomic.Int64
}

func (c *trap) AfterFunc(d time.Duration, f func()) func() bool {
	if d > 0 && c.length.CompareAndSwap(int64(d), 0) {
		panic("boom")
	}
	return c.Clock.AfterFunc(d, f)
}

func TestAnActorThatPanicsIsRebuiltAndItsRunEnds(t *testing.T) {
	for name, length := range map[string]time.Duration{"arming the start time-out": time.Minute, "arming the stall notice": 2 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			clock := &trap{}
			k := testkit.New(t, func(c *agentruntime.Config) {
				clock.Clock, c.Clock, c.Limits.UnloadAfter = c.Clock, clock, time.Hour
			})
			s := k.SessionWithHistory()
			clock.length.Store(int64(length))

			_, err := s.Session.Prompt(k.Context(), agentruntime.Text("hello"))
			if err != nil {
				requireCode(t, err, fault.Internal)
			}

			s.Expect(failedWith(fault.Internal), &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_FAILED, Cause: &messages.Failure{Code: fault.Internal}})
			require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())
			require.Equal(t, 1, k.Agent.Live())
		})
	}
}

func TestAPanicInAHookIsAnError(t *testing.T) {
	var armed atomic.Bool
	k := testkit.New(t, func(c *agentruntime.Config) {
		agents := c.Agents
		c.Reload = func(context.Context) (agentruntime.Config, error) {
			if armed.Swap(false) {
				panic("boom")
			}
			return agentruntime.Config{Agents: agents}, nil
		}
	})
	armed.Store(true)

	_, err := k.Runtime.NewSession(k.Context(), agentruntime.SessionOptions{Agent: testkit.AgentName})

	require.ErrorContains(t, failureOf(t, err, fault.Internal), "boom")
	liveSession(k)
}
