package agentruntime_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestAFailedWriteChangesNothingAndIsReported(t *testing.T) {
	for name, command := range map[string]func(context.Context, *agentruntime.Session) error{
		"prompt": func(ctx context.Context, s *agentruntime.Session) error {
			_, err := s.Prompt(ctx, agentruntime.Text("about #pear"))
			return err
		},
		"set": func(ctx context.Context, s *agentruntime.Session) error {
			return s.Set(ctx, agentruntime.Change{Mode: "auto"})
		},
		"policy": func(ctx context.Context, s *agentruntime.Session) error {
			return s.Set(ctx, agentruntime.Change{Permissions: agentruntime.PolicyAllow})
		},
		"reset": func(ctx context.Context, s *agentruntime.Session) error { return s.Reset(ctx) },
		"switch": func(ctx context.Context, s *agentruntime.Session) error {
			return s.Switch(ctx, agentruntime.Target{Agent: "other"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t, noStoreRetry, withAgent("other", testkit.NewAgent(t)))
			s := liveSession(k)
			k.Store.FailAppends(&messages.Event{})
			tidying := k.Store.Hold(&messages.ExecutionFailed{})

			requireCode(t, command(k.Context(), s.Session), fault.Store)

			s.RequireNo(&messages.Event{})
			require.Zero(t, k.Agent.Live())
			k.Store.Heal()
			tidying.Release()
			require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
			require.Equal(t, agentruntime.PolicyAsk, s.Info().GetPermissions())
			require.Equal(t, testkit.AgentName, s.Info().GetAgent())
		})
	}
}

func TestAWriteThatFailsBrieflyIsRetriedAndStoredOnce(t *testing.T) {
	for name, inject := range map[string]func(*testkit.Store, proto.Message){
		"rejected": (*testkit.Store).FailAppends, "written but reported failed": (*testkit.Store).LoseAcks,
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s, pattern := liveSession(k), &messages.PromptSent{}
			k.Clock.SkipWaits(longestBackOff)
			inject(k.Store, pattern)
			k.Store.Hold(pattern).Release()
			retry := k.Store.Hold(pattern)
			run := promptAside(s, "hello")
			retry.Reached()
			require.Empty(t, prompts(k.Agent))

			k.Store.Heal()
			retry.Release()

			require.Equal(t, chosen+" #apple", (<-run).RequireCompleted())
			only(t, s, pattern)
			require.Equal(t, []string{"Prompt native-1"}, calls(k.Agent))
		})
	}
}

func TestRetriesEndAfterFiveSeconds(t *testing.T) {
	k := testkit.New(t)
	s, start := liveSession(k), k.Clock.Now()
	k.Clock.SkipWaits(longestBackOff)
	k.Store.FailAppends(&messages.UserMessage{})

	_, err := s.Session.Prompt(k.Context(), agentruntime.Text("hello"))

	requireCode(t, err, fault.Store)
	require.WithinDuration(t, start.Add(5*time.Second), k.Clock.Now(), longestBackOff)
}

func TestACommitThatWasReportedFailedIsFoundInTheLog(t *testing.T) {
	k := testkit.New(t, noStoreRetry)
	s := liveSession(k)
	k.Store.LoseAcks(&messages.SettingsChanged{})

	requireCode(t, s.Set(k.Context(), agentruntime.Change{Mode: "auto"}), fault.Store)

	s.Expect(&messages.SettingsChanged{})
	require.Equal(t, "model=large mode=auto effort=high verbose=on #apple", s.Prompt("hello").RequireCompleted())
	requireNoGaps(t, collect(t, s.Events(k.Context(), 0)), 0)
}

func TestAKeyMakesAPromptWithALostAcknowledgementSafeToRepeat(t *testing.T) {
	k := testkit.New(t, noStoreRetry)
	s := liveSession(k)
	k.Store.LoseAcks(&messages.UserMessage{})
	_, err := s.Session.Prompt(k.Context(), agentruntime.Text("hello"), agentruntime.Key("k1"))
	requireCode(t, err, fault.Store)

	run := s.Prompt("hello", agentruntime.Key("k1"))

	require.Equal(t, only(t, s, &messages.UserMessage{}).GetSeq(), run.ID())
	require.Equal(t, run.ID(), s.Expect(&messages.RunEnded{}).GetRun())
}

func TestAStoreThatFailsMidTurnEndsTheAgentAndTheRun(t *testing.T) {
	k := testkit.New(t, noStoreRetry)
	s := liveSession(k)
	k.Store.FailAppends(&messages.ToolCall{})
	turn := k.Agent.Hold(testkit.Prompt, testkit.CallTool("execute", "make"), testkit.Pause()).IgnoreCancel()

	_, err := s.Run(s.Prompt("work").ID()).Wait(k.Context())

	requireCode(t, err, fault.Store)
	turn.Cancelled()
	s.Expect(&messages.RunEnded{})
	s.Prompt("hello").RequireCompleted()
	require.Equal(t, [][]string{{"work"}, {"hello"}}, prompts(k.Agent))
	require.Equal(t, 1, k.Agent.Live())
}

func TestAWaiterHearsOfAStoreThatStaysDown(t *testing.T) {
	k := testkit.New(t, noStoreRetry)
	s, run, turn := busySession(k)
	next, stop := iter.Pull2(s.Run(run.ID()).Events(k.Context()))
	defer stop()
	_, err, more := next()
	k.Store.FailAppends(&messages.Event{})

	turn.Release()

	for err == nil && more {
		_, err, more = next()
	}
	requireCode(t, err, fault.Store)
}

func TestOneSessionsRejectedAppendFailsNoOther(t *testing.T) {
	k := testkit.New(t)
	bad, good := liveSession(k), liveSession(k)
	poison := &messages.UserMessage{Text: "poison"}
	k.Store.FailAppends(poison)
	first := k.Store.Hold(poison)
	wait := k.Go(func(ctx context.Context) error {
		_, err := bad.Session.Prompt(ctx, agentruntime.Text("poison"))
		return err
	})
	first.Reached()
	first.Release()

	good.Prompt("hello").RequireCompleted()

	k.Clock.SkipWaits(longestBackOff)
	k.Clock.Advance(longestBackOff)
	requireCode(t, wait(), fault.Store)
}

func TestFailedReadsAreReportedAndPass(t *testing.T) {
	k := testkit.New(t)
	s, ctx := k.SessionWithHistory(), k.Context()
	k.Reopen()
	k.Clock.SkipWaits(longestBackOff)
	k.Store.FailReads()

	_, err := k.Runtime.Session(ctx, s.ID())
	requireCode(t, err, fault.Store)
	_, err = s.Session.Prompt(ctx, agentruntime.Text("hello"), agentruntime.Key("k1"))
	requireCode(t, err, fault.Store)
	requireCode(t, firstError(k.Runtime.List(ctx, nil)), fault.Store)
	requireCode(t, firstError(s.Events(ctx, 0)), fault.Store)
	requireCode(t, firstError(s.History(ctx)), fault.Store)

	k.Store.Heal()
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
}

func TestAHandoffThatCannotBeReadIsNeverSkipped(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()
	k.Clock.SkipWaits(longestBackOff)
	load, ending := k.Agent.Hold(testkit.LoadSession), k.Store.Hold(&messages.RunEnded{})
	run := s.Prompt("go on")
	load.Reached()

	k.Store.FailReads()
	load.Release()
	ending.Reached()
	k.Store.Heal()
	ending.Release()

	run.RequireFailed(fault.Store)
	require.Empty(t, prompts(k.Agent))
	require.Equal(t, chosen+" #apple", s.Prompt("once more").RequireCompleted())
}

func TestAnOldOwnerCannotWrite(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	_, err := k.Store.Claim(k.Context(), s.ID())
	require.NoError(t, err)

	// The clock stands still, so a retry would never end.
	_, err = s.Session.Prompt(k.Context(), agentruntime.Text("hello"))

	requireCode(t, err, fault.Store)
	s.RequireNo(&messages.UserMessage{})
	require.Empty(t, prompts(k.Agent))
}

func TestAClaimThatArrivesLateLeavesNoRunOpen(t *testing.T) {
	k := testkit.New(t)
	s, run, turn := busySession(k)
	s.Prompt("and then?")
	_, err := k.Store.Claim(k.Context(), s.ID())
	require.NoError(t, err)

	turn.Release()

	s.Expect(&messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_FAILED}, &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_COMPLETED})
	run.RequireFailed(fault.Store)
}

func TestAnAgentThatOutrunsTheStoreIsSlowed(t *testing.T) {
	k := testkit.New(t)
	s, commit := liveSession(k), k.Store.Hold(&messages.ToolCall{})
	megabyte := testkit.Send(&messages.ToolCall{Id: "big", Json: strings.Repeat("x", 1<<20)})
	flood := k.Agent.Hold(testkit.Prompt, append(slices.Repeat([]testkit.Step{megabyte}, 24), testkit.Pause())...)
	run := s.Prompt("flood")
	commit.Reached()
	commit.Release()

	flood.Reached()

	require.Greater(t, len(s.Stored(&messages.ToolCall{})), 12, "the agent got far ahead of the store")
	flood.Release()
	run.RequireCompleted()
}
