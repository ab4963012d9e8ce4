package agentruntime_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestEachNativeSessionGetsTheInstructionsOnce(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, withProfile("terse", agentruntime.Profile{Agent: testkit.AgentName, Instructions: "Be terse."}))
	s := k.NewSession(agentruntime.SessionOptions{Profile: "terse"})
	next := func() string {
		s.Prompt("go").RequireCompleted()
		return strings.Join(lastPrompt(t, k.Agent), "\n")
	}

	require.Contains(t, next(), "Be terse.")
	require.NotContains(t, next(), "Be terse.")
	require.NoError(t, s.Reset(k.Context()))
	require.Contains(t, next(), "Be terse.")
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Instructions: new("Be kind.")}))
	require.Contains(t, next(), "Be kind.")
	require.Equal(t, []string{"go", "go", "go", "go"}, userMessages(t, s))
}

func TestASpentBudgetFailsRunsUntilItIsRaised(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{BudgetTokens: 1000, BudgetCost: 1})
	k.Agent.Next(testkit.Prompt, testkit.Spend(10, 5, 0.25), testkit.Say("done"))
	k.Agent.Hold(testkit.Prompt, testkit.Spend(10, 5, 1), testkit.Pause())

	result, err := s.Run(s.Prompt("one").ID()).Wait(k.Context())
	require.NoError(t, err)
	require.InDelta(t, 0.25, result.Spend.GetCost(), 1e-9)
	s.Prompt("two").RequireFailed(agentruntime.ErrBudget)
	s.Prompt("three").RequireFailed(agentruntime.ErrBudget)
	require.Len(t, k.Agent.Calls(testkit.Prompt), 2)

	require.NoError(t, s.Set(k.Context(), agentruntime.Change{BudgetCost: new(5.0)}))
	s.Prompt("four").RequireCompleted()
	k.Crash()
	info := s.Info()
	require.Equal(t, []uint64{20, 1000}, []uint64{info.GetSpend().GetTokens().GetInput(), info.GetBudget().GetTokens()})
	require.InDelta(t, 1.25, info.GetSpend().GetCost(), 1e-9)
}

func TestBeforeRunFailsClosed(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.BeforeRun = func(ctx context.Context, call agentruntime.Call, message *messages.UserMessage) error {
			switch message.GetText() {
			case "refuse":
				return errors.New("unpaid")
			case "panic":
				panic("oops")
			}
			_, err := call.Runtime.Do(ctx, &messages.GetSessionRequest{Session: call.Session.GetId()})
			return err
		}
	})
	s := k.NewSession(agentruntime.SessionOptions{})

	require.ErrorContains(t, s.Prompt("refuse").RequireFailed(agentruntime.ErrRefused).Cause(), "unpaid")
	s.Prompt("panic").RequireFailed(agentruntime.ErrRefused)
	require.Empty(t, k.Agent.Calls(testkit.Prompt))
	s.Prompt("go").RequireCompleted()
}

func TestPermitDecidesOrLeavesItToThePolicyAndFailsClosed(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Permit = func(_ context.Context, _ agentruntime.Call, asked *messages.ToolCall) (agentruntime.Decision, error) {
			switch asked.GetCommand() {
			case "yes", "banned":
				return agentruntime.Allow, nil
			case "no":
				return agentruntime.Deny, nil
			case "error":
				return agentruntime.Allow, errors.New("down")
			case "panic":
				panic("oops")
			}
			return agentruntime.Abstain, nil
		}
	})
	s := k.NewSession(agentruntime.SessionOptions{Allow: []string{"no", "error", "panic", "other"}, Deny: []string{"banned"}})

	for command, allowed := range map[string]bool{"yes": true, "other": true, "banned": false, "no": false, "error": false, "panic": false} {
		k.Agent.Next(testkit.Prompt, testkit.AskToRun(command))
		require.Equal(t, allowed, s.Prompt("go").RequireCompleted() == "[allow_once]", command)
	}
}

func TestARequestThatNobodyAnswersIsDenied(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{RequestTimeout: 7 * time.Second})
	k.Agent.Next(testkit.Prompt, testkit.AskToRun("make"))
	run := s.Prompt("go")
	s.Expect(&messages.PermissionRequested{})
	require.Len(t, collect(t, k.Runtime.ListState(k.Context(), nil, messages.SessionState_SESSION_STATE_ASKING)), 1)

	k.Clock.WaitTimer(7 * time.Second)
	k.Clock.Advance(7 * time.Second)

	require.Equal(t, "[reject_once]", run.RequireCompleted())
	require.Empty(t, collect(t, k.Runtime.ListState(k.Context(), nil, messages.SessionState_SESSION_STATE_ASKING)))
}

func TestARenamedSessionIsFoundFedAndLaunchedByItsNewNameAndLabels(t *testing.T) {
	t.Parallel()
	var launched atomic.Value
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Launch = func(_ context.Context, l *agentruntime.Launch) error {
			launched.Store(l.SessionName + " " + l.Labels["team"])
			return nil
		}
	})
	s, red := k.NewSession(agentruntime.SessionOptions{Name: "old", Labels: map[string]string{"draft": "1"}}), map[string]string{"team": "red"}
	next, stop := iter.Pull2(k.Runtime.WatchSessions(k.Context(), &messages.WatchSessionsRequest{Labels: red}))
	first, err, _ := next()
	stop()
	require.NoError(t, err)
	require.Empty(t, first.GetChanges())

	require.NoError(t, s.Rename(k.Context(), "new"))
	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Labels: red, RemoveLabels: []string{"draft"}}))
	require.NoError(t, s.Park(k.Context()))
	s.Prompt(`find the "walrus" OR`).RequireCompleted()

	require.Equal(t, []any{"new", red, "new red"}, []any{s.Name(), s.Labels(), launched.Load()})
	require.Equal(t, "new", collect(t, k.Runtime.Search(k.Context(), red, `walrus" OR`))[0].GetName())
	require.NoError(t, s.Delete(k.Context()))
	for batch, err := range k.Runtime.WatchSessions(k.Context(), &messages.WatchSessionsRequest{Labels: red, Cursor: first.GetCursor()}) {
		require.NoError(t, err)
		for _, change := range batch.GetChanges() {
			require.Equal(t, "new", change.GetSession().GetName())
			if change.GetKind() == messages.ChangeKind_CHANGE_KIND_DELETED {
				return
			}
		}
	}
	t.Fatal("the feed ended before the deletion")
}

func TestABusySessionIsSparedByDeleteAndParksBeforeItsNextRun(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s, run, turn := busySession(k)
	queued := s.Prompt("next")

	_, err := s.DeleteWith(k.Context(), agentruntime.DeleteOptions{IfIdle: true})
	require.ErrorIs(t, err, agentruntime.ErrBusy)
	require.NoError(t, s.ParkWhenIdle(k.Context()))
	turn.Release()

	run.RequireCompleted()
	queued.RequireCompleted()
	require.Equal(t, []string{"Prompt native-1", "Start", "Prompt native-1"}, calls(k.Agent, testkit.Start, testkit.Prompt))
	_, err = s.DeleteWith(k.Context(), agentruntime.DeleteOptions{OlderThan: time.Hour})
	require.ErrorIs(t, err, agentruntime.ErrConflict)
}

func TestAWorkflowWithKeysCanBeReplayedAfterACrash(t *testing.T) {
	t.Parallel()
	k, cwd := testkit.New(t), t.TempDir()
	key := func(key string) context.Context { return agentruntime.WithKey(k.Context(), key) }
	var export strings.Builder
	workflow := func() (ids []any) {
		s, err := k.Runtime.NewSession(key("new"), agentruntime.SessionOptions{Agent: testkit.AgentName, Cwd: cwd})
		require.NoError(t, err)
		run, err := s.Prompt(key("plan"), agentruntime.Text("plan"))
		require.NoError(t, err)
		result, err := s.Wait(key("ignored"))
		require.NoError(t, err)
		require.Equal(t, defaults, result.Final)
		found, err := s.RunByKey(k.Context(), "plan")
		require.NoError(t, err)
		require.Equal(t, run.ID(), found.ID())
		require.Len(t, collect(t, s.Runs(key("ignored"))), 1)
		require.NoError(t, s.Reset(key("reset")))
		require.ErrorIs(t, s.Park(key("reset")), agentruntime.ErrConflict)
		require.Len(t, k.Probe(s).Stored(&messages.ContextReset{}), 1)
		if export.Len() == 0 {
			require.NoError(t, s.Export(k.Context(), &export))
		}
		copied, err := k.Runtime.Import(key("import"), strings.NewReader(export.String()), agentruntime.ImportOptions{Name: "copy"})
		require.NoError(t, err)
		return []any{s.ID(), run.ID(), copied.ID()}
	}

	first := workflow()
	k.Crash()

	require.Equal(t, first, workflow())
}

func TestADeadHostIsToldApartFromAClosedOne(t *testing.T) {
	t.Parallel()
	for died, restart := range map[bool]func(*testkit.Kit){true: (*testkit.Kit).Crash, false: (*testkit.Kit).Reopen} {
		k := testkit.New(t)
		s, _, _ := busySession(k)

		restart(k)

		_, err := s.Wait(k.Context())
		require.ErrorIs(t, err, agentruntime.ErrClosed)
		require.Equal(t, died, errors.Is(err, agentruntime.ErrHostDied))
		if died {
			require.ErrorContains(t, err, "prompt again to go on")
		}
	}
}

func TestATenantAtItsCapHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, func(c *agentruntime.Config) { c.TenantLabel, c.Limits.TenantProcesses = "tenant", 1 })
	of := func(tenant string) *testkit.Session {
		return k.NewSession(agentruntime.SessionOptions{Labels: map[string]string{"tenant": tenant}})
	}
	second, first := of("a"), of("a")
	turn := k.Agent.Hold(testkit.Prompt)
	first.Prompt("hold")
	turn.Reached()

	waiting := second.Prompt("wait")
	of("b").Prompt("go").RequireCompleted()

	require.Empty(t, k.Agent.Calls(testkit.PromptWith("wait")))
	turn.Release()
	waiting.RequireCompleted()
}

func TestAKeyHoldsForARenameThatChangedNothing(t *testing.T) {
	t.Parallel()
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{Name: "first"})
	require.NoError(t, s.Rename(agentruntime.WithKey(k.Context(), "step"), "first"))
	require.NoError(t, s.Rename(k.Context(), "second"))

	require.NoError(t, s.Rename(agentruntime.WithKey(k.Context(), "step"), "first"))

	require.Equal(t, "second", s.Info().GetName())
}

func TestAKeyHoldsOnceWhatItsCommandNamedIsGoneOrTaken(t *testing.T) {
	t.Parallel()
	var (
		gone atomic.Bool
		full agentruntime.Config
	)
	k := testkit.New(t, redFor(0), withProfile("night", agentruntime.Profile{Agent: testkit.AgentName}), func(c *agentruntime.Config) {
		full = agentruntime.Config{Profiles: c.Profiles, Checks: c.Checks}
		c.Reload = func(context.Context) (agentruntime.Config, error) {
			if gone.Load() {
				return agentruntime.Config{}, nil
			}
			return full, nil
		}
	})
	s := k.NewSession(agentruntime.SessionOptions{})
	steps := map[string]func(context.Context) error{
		"switch": func(ctx context.Context) error { return s.Switch(ctx, agentruntime.Target{Profile: "night"}) },
		"rename": func(ctx context.Context) error { return s.Rename(ctx, "taken") },
		"prompt": func(ctx context.Context) error {
			run, err := s.Session.Prompt(ctx, agentruntime.Text("work"), agentruntime.UntilCheck("green"))
			if err == nil {
				_, err = run.Wait(ctx)
			}
			return err
		},
	}
	for key, step := range steps {
		require.NoError(t, step(agentruntime.WithKey(k.Context(), key)), key)
	}

	gone.Store(true)
	require.NoError(t, s.Rename(k.Context(), "later"))
	k.NewSession(agentruntime.SessionOptions{Name: "taken"})

	last := s.Info().GetLastSeq()
	for key, step := range steps {
		require.NoError(t, step(agentruntime.WithKey(k.Context(), key)), key)
		require.Error(t, step(agentruntime.WithKey(k.Context(), "another "+key)), key)
	}
	require.Equal(t, last, s.Info().GetLastSeq())
}

func TestThePermitHookStartsTheAgentInAModeThatAsks(t *testing.T) {
	t.Parallel()
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Permit = func(context.Context, agentruntime.Call, *messages.ToolCall) (agentruntime.Decision, error) {
			return agentruntime.Deny, nil
		}
	})
	k.Agent.Offer(neverAsks)
	s := k.NewSession(agentruntime.SessionOptions{Permissions: agentruntime.PolicyAllow})

	require.Contains(t, s.Prompt("go").RequireCompleted(), "mode=ask")
}

// logless is a store whose index answers while its logs cannot be read.
type logless struct {
	store.Store
	down atomic.Bool
}

func (s *logless) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	if s.down.Load() {
		return nil, errors.New("the log cannot be read")
	}
	return s.Store.Read(ctx, id, r)
}

func TestADeleteWhoseConditionCannotBeCheckedDeletesNothing(t *testing.T) {
	t.Parallel()
	db := openStore(t)
	logs := &logless{Store: db}
	k := testkit.New(t, func(c *agentruntime.Config) { c.Store = logs })
	s := k.SessionWithHistory()
	k.Reopen()

	logs.down.Store(true)
	_, err := s.DeleteWith(k.Context(), agentruntime.DeleteOptions{OlderThan: time.Hour})
	logs.down.Store(false)

	require.ErrorContains(t, err, "the log cannot be read")
	_, err = db.Find(k.Context(), s.ID())
	require.NoError(t, err)
}
