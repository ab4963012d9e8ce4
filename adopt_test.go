package agentruntime_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// begunElsewhere gives the agent the conversation "old", and returns the options that adopt it.
func begunElsewhere(t *testing.T, k *testkit.Kit) agentruntime.SessionOptions {
	options := chosenOptions()
	options.Agent, options.Cwd = testkit.AgentName, t.TempDir()
	k.Agent.Converse(options.Cwd, "old", "remember #apple", "Noted.", "and #pear", "That too.")
	return options
}

func adopted(t *testing.T, k *testkit.Kit, options agentruntime.SessionOptions) *testkit.Session {
	t.Helper()
	s, err := k.Runtime.Adopt(k.Context(), "old", options)
	require.NoError(t, err)
	return k.Probe(s)
}

func adoptable(t *testing.T, k *testkit.Kit, options agentruntime.SessionOptions) (ids []string) {
	t.Helper()
	all, err := k.Runtime.Conversations(k.Context(), options)
	require.NoError(t, err)
	for _, found := range all {
		ids = append(ids, found.GetId())
	}
	return ids
}

func TestAnAdoptedConversationGoesOnInItsNativeSession(t *testing.T) {
	k := testkit.New(t)
	options := begunElsewhere(t, k)
	options.Instructions, options.BudgetTokens = "Think of #quince.", 1000

	s := adopted(t, k, options)

	var said []string
	for _, item := range collect(t, s.History(k.Context())) {
		said = append(said, item.GetText())
	}
	require.Equal(t, []string{"remember #apple", "Noted.", "and #pear", "That too."}, said)
	require.Equal(t, "remember #apple", s.Info().GetTitle())
	require.Nil(t, s.Info().GetSpend())
	require.Equal(t, chosen+" #apple #pear #quince", s.Prompt("go on").RequireCompleted())
	k.Crash()
	require.Equal(t, chosen+" #apple #pear #quince", s.Prompt("and on").RequireCompleted())
	require.Equal(t, "old", s.Info().GetNativeId())
	requireNoMove(s)
}

func TestAnAdoptedHistoryReachesEveryLaterNativeSession(t *testing.T) {
	for name, move := range map[string]func(*testing.T, *testkit.Kit, *testkit.Session) *testkit.Session{
		"lost": func(_ *testing.T, k *testkit.Kit, s *testkit.Session) *testkit.Session {
			k.Agent.ForgetSessions()
			k.Crash()
			return s
		},
		"last turn lost": func(_ *testing.T, k *testkit.Kit, s *testkit.Session) *testkit.Session {
			k.Agent.ForgetTurns(1)
			k.Crash()
			return s
		},
		"switch": func(t *testing.T, k *testkit.Kit, s *testkit.Session) *testkit.Session {
			require.NoError(t, s.Switch(k.Context(), agentruntime.Target{Agent: "other"}))
			return s
		},
		"fork": func(t *testing.T, k *testkit.Kit, s *testkit.Session) *testkit.Session {
			fork, err := s.Fork(k.Context(), "", 0)
			require.NoError(t, err)
			return k.Probe(fork)
		},
		"import": func(t *testing.T, k *testkit.Kit, s *testkit.Session) *testkit.Session {
			copied, err := k.Runtime.Import(k.Context(), bytes.NewReader(exported(t, s.Session)), agentruntime.ImportOptions{Name: "copy"})
			require.NoError(t, err)
			return k.Probe(copied)
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t, withAgent("other", testkit.NewAgent(t)))
			s := move(t, k, adopted(t, k, begunElsewhere(t, k)))

			require.Contains(t, s.Prompt("go on").RequireCompleted(), "#apple #pear")
			requireInOrder(t, handoffText(t, s), "and #pear", "That too.")
		})
	}
}

func TestAConversationBelongsToOneSessionAtMost(t *testing.T) {
	k := testkit.New(t, withAgent("other", testkit.NewAgent(t)))
	options := begunElsewhere(t, k)
	k.Agent.Converse(t.TempDir(), "in another folder", "hello")
	own := afterOneTurn(k, options)
	require.NoError(t, own.Reset(k.Context()))
	own.Prompt("again").RequireCompleted()
	require.Equal(t, []string{"old"}, adoptable(t, k, options))
	requireCode(t, dropResult(k.Runtime.Adopt(k.Context(), own.Info().GetNativeId(), options)), fault.Conflict)

	s := adopted(t, k, options)
	require.NoError(t, s.Switch(k.Context(), agentruntime.Target{Agent: "other"}))
	require.Empty(t, adoptable(t, k, options))
	requireCode(t, dropResult(k.Runtime.Adopt(k.Context(), "old", options)), fault.Conflict)

	deleted, err := s.DeleteWith(k.Context(), agentruntime.DeleteOptions{Purge: true})
	require.NoError(t, err)
	require.Contains(t, deleted.GetNotPurged(), "scripted keeps its native session old: this session did not make it")
	adopted(t, k, options)
}

func TestOfTwoAdoptionsAtOnceOneWins(t *testing.T) {
	k := testkit.New(t)
	options := begunElsewhere(t, k)
	reading := k.Agent.Hold(testkit.ReadSession)
	slow := k.Go(func(ctx context.Context) error { return dropResult(k.Runtime.Adopt(ctx, "old", options)) })
	reading.Reached()

	s := adopted(t, k, options)
	reading.Release()

	requireCode(t, slow(), fault.Conflict)
	require.Len(t, collect(t, k.Runtime.List(k.Context(), nil)), 1)
	require.Contains(t, s.Prompt("go on").RequireCompleted(), "#apple #pear")
}

func TestAnAdoptionThatFailsLeavesNothing(t *testing.T) {
	unsupported := testkit.Fail(fmt.Errorf("it has no such call: %w", errors.ErrUnsupported))
	for name, c := range map[string]struct {
		method testkit.Method
		step   testkit.Step
		code   messages.FailureCode
	}{
		"no start":            {testkit.Start, fail(fault.LoginNeeded, "log in"), fault.LoginNeeded},
		"no history":          {testkit.ReadSession, unsupported, fault.Invalid},
		"death while reading": {testkit.ReadSession, testkit.Die("killed"), fault.AgentExited},
		"gone by the load":    {testkit.LoadSession, fail(fault.ResumeFailed, "no such session"), fault.ResumeFailed},
		"too long to load":    {testkit.LoadSession, fail(fault.ContextExhausted, "too long"), fault.ContextExhausted},
		"a setting refused":   {testkit.SetOf("mode"), testkit.Pretend(), fault.SettingRefused},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			options := begunElsewhere(t, k)
			k.Agent.Next(c.method, c.step)

			requireCode(t, dropResult(k.Runtime.Adopt(agentruntime.WithKey(k.Context(), "once"), "old", options)), c.code)

			require.Empty(t, collect(t, k.Runtime.List(k.Context(), nil)))
			require.Empty(t, k.Agent.Calls(testkit.NewSession))
			require.Zero(t, k.Agent.Live())
			for range 2 {
				require.NoError(t, dropResult(k.Runtime.Adopt(agentruntime.WithKey(k.Context(), "once"), "old", options)))
			}
		})
	}
}

func TestOnlyAConversationOfThisFolderWithMessagesIsAdopted(t *testing.T) {
	k := testkit.New(t)
	options := begunElsewhere(t, k)
	k.Agent.Converse(t.TempDir(), "far", "hello")
	k.Agent.Converse(options.Cwd, "blank")
	for id, words := range map[string]string{"": "is empty", "unknown": "has no conversation", "far": "has no conversation", "blank": "no messages"} {
		require.Contains(t, failureOf(t, dropResult(k.Runtime.Adopt(k.Context(), id, options)), fault.Invalid).GetMessage(), words)
	}
	inWorktree := options
	inWorktree.Workspace.Worktree = true
	require.ErrorContains(t, dropResult(k.Runtime.Adopt(k.Context(), "old", inWorktree)), "cannot have a worktree")

	k.Agent.Always(testkit.ListSessions, testkit.Fail(errors.ErrUnsupported))
	requireCode(t, dropResult(k.Runtime.Conversations(k.Context(), options)), fault.Invalid)
	adopted(t, k, options)
}

func TestACrashInAnAdoptionLeavesNoSession(t *testing.T) {
	for _, at := range []proto.Message{&messages.SessionAdopted{}, &messages.ExecutionStarted{}, &messages.ExecutionReady{}} {
		t.Run(string(proto.MessageName(at).Name()), func(t *testing.T) {
			k := testkit.New(t)
			options, commit, rt := begunElsewhere(t, k), k.Store.Hold(at), k.Runtime
			cut := k.Go(func(ctx context.Context) error { return dropResult(rt.Adopt(ctx, "old", options)) })
			commit.Reached()

			k.Crash()

			require.Error(t, cut())
			require.Empty(t, collect(t, k.Runtime.List(k.Context(), nil)))
			require.Equal(t, chosen+" #apple #pear", adopted(t, k, options).Prompt("go on").RequireCompleted())
		})
	}
}

func TestAHungAdoptionDelaysNoOtherAgents(t *testing.T) {
	spare := testkit.NewAgent(t)
	k := testkit.New(t, withAgent("spare", spare), func(c *agentruntime.Config) { c.Limits.Starting = 1 })
	options, other := begunElsewhere(t, k), agentruntime.SessionOptions{Agent: "spare", Cwd: t.TempDir()}
	spare.Converse(other.Cwd, "theirs", "hello", "Hello.")
	hung, listed := k.Agent.Hold(testkit.Start), make(chan error)
	go func() { listed <- dropResult(k.Runtime.Conversations(k.Context(), options)) }()
	hung.Reached()

	require.Equal(t, []string{"theirs"}, adoptable(t, k, other))

	hung.Release()
	require.NoError(t, <-listed)
}
