package agentruntime_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestOverridesWinOverTheProfileAndTheAgentFillsInTheRest(t *testing.T) {
	k := testkit.New(t, withProfile("review", agentruntime.Profile{
		Agent: testkit.AgentName, Model: "tiny", Options: map[string]string{"effort": "high"}, Permissions: agentruntime.PolicyReads,
	}))

	s := k.NewSession(agentruntime.SessionOptions{Profile: "review", Model: "large"})

	require.Equal(t, "model=large mode=ask effort=high verbose=off", settings(s))
	require.Equal(t, settings(s), s.Prompt("hello").RequireCompleted())
	require.Equal(t, agentruntime.PolicyReads, s.Info().GetPermissions())
}

func TestWhatWasLeftUnsetSurvivesAChangeOfTheAgentsDefaults(t *testing.T) {
	k := testkit.New(t)
	s := afterOneTurn(k, agentruntime.SessionOptions{})
	require.NoError(t, s.Park(k.Context()))

	k.Agent.Offer(func(c *messages.Catalog) {
		c.Model.Current, c.Mode.Current, c.Options[0].Current = "tiny", "auto", "on"
	})

	require.Equal(t, defaults+" #apple", s.Prompt("hello").RequireCompleted())
	s.RequireNo(&messages.SettingsChanged{})
}

func TestAnOptionThatAppearsLaterIsLeftToTheAgent(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.Offer(func(c *messages.Catalog) {
		c.Options = append(c.Options, &messages.Option{Id: "fast", Current: "no", Values: []string{"no", "yes"}})
	})

	s.Prompt("hello").RequireCompleted()

	require.Equal(t, chosen, settings(s))
}

func TestAChangeDuringATurnReplacesTheOverride(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Agent.Next(testkit.Prompt, testkit.Change("mode", "auto"))
		s.Prompt("leave plan mode").RequireCompleted()
		only(t, s, &messages.SettingsChanged{Snapshot: &messages.Snapshot{Config: &messages.Settings{Mode: "auto"}}})

		require.NoError(t, path.run(k, s))

		require.Equal(t, "model=large mode=auto effort=high verbose=on", s.Prompt("hello").RequireCompleted())
	})
}

func drift(k *testkit.Kit, s *testkit.Session, field, value string) {
	k.Agent.Act(s.ID(), testkit.Change(field, value), testkit.Say("drifted"))
	s.Expect(&messages.AgentMessage{Text: "drifted"})
}

func TestDriftIsUndoneBeforeTheNextPrompt(t *testing.T) {
	for field, value := range map[string]string{"model": "tiny", "mode": "auto", "effort": "low"} {
		t.Run(field, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			drift(k, s, field, value)
			require.Equal(t, chosen, settings(s))

			require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())

			s.RequireNo(&messages.SettingsChanged{}, &messages.ExecutionStarted{})
		})
	}
}

func TestDriftJustBeforeAPromptIsUndoneToo(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)

	for range 20 {
		k.Agent.Act(s.ID(), testkit.Change("mode", "auto"))
		require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	}
	s.RequireNo(&messages.SettingsChanged{})
}

func TestDriftWhileThePromptIsBeingStoredNeverGetsThatPrompt(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	storing := k.Store.Hold(&messages.PromptSent{})
	run := promptAside(s, "hello")
	storing.Reached()

	k.Agent.Act(s.ID(), testkit.Change("mode", "auto"))
	storing.Release()

	require.Equal(t, chosen+" #apple", (<-run).RequireCompleted())
	s.RequireNo(&messages.SettingsChanged{})
}

func TestDriftDoesNotEnterAResetsSnapshot(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		drift(k, s, "mode", "auto")

		require.NoError(t, path.run(k, s))

		require.Equal(t, restore, calls(k.Agent, testkit.Set))
	})
}

func TestDriftThatCannotBeUndoneGetsNoPrompt(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	drift(k, s, "mode", "auto")
	k.Agent.Next(testkit.SetOf("mode"), testkit.Pretend())

	s.Prompt("hello").RequireFailed(fault.SettingRefused)

	require.Empty(t, prompts(k.Agent))
	only(t, s, failedWith(fault.SettingRefused))
	require.Equal(t, chosen, settings(s))
}

func TestSetRestoresFromTheChangedFieldOn(t *testing.T) {
	for name, c := range map[string]struct {
		change agentruntime.Change
		sent   []string
		want   string
	}{
		"model": {agentruntime.Change{Model: "tiny"}, append([]string{"Set model=tiny"}, restore[1:]...), "model=tiny mode=plan effort=high verbose=on"},
		"mode":  {agentruntime.Change{Mode: "auto"}, append([]string{"Set mode=auto"}, restore[2:]...), "model=large mode=auto effort=high verbose=on"},
		"option": {
			agentruntime.Change{Options: map[string]string{"verbose": "off"}}, []string{"Set verbose=off"}, "model=large mode=plan effort=high verbose=off",
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)

			require.NoError(t, s.Set(k.Context(), c.change))

			require.Equal(t, c.sent, calls(k.Agent))
			require.Equal(t, c.want, settings(s))
			require.Equal(t, c.want+" #apple", s.Prompt("hello").RequireCompleted())
			s.RequireNo(&messages.ExecutionStarted{})
			k.Crash()
			require.Equal(t, c.want+" #apple", s.Prompt("hello").RequireCompleted())
		})
	}
}

func TestASetThatFailsHalfWayStoresNothing(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.SetOf("effort"), testkit.Pretend())

	requireCode(t, s.Set(k.Context(), agentruntime.Change{Model: "tiny", Permissions: agentruntime.PolicyAllow}), fault.SettingRefused)

	s.RequireNo(&messages.SettingsChanged{}, &messages.PolicyChanged{})
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
}

func TestStopAbortsASet(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	setting := k.Agent.Hold(testkit.SetOf("mode"))
	wait := k.Go(func(ctx context.Context) error { return s.Set(ctx, agentruntime.Change{Model: "tiny"}) })
	setting.Reached()

	s.Stop()

	requireCode(t, wait(), fault.Stopped)
	require.Equal(t, chosen+" #apple", s.Prompt("hello").RequireCompleted())
	s.RequireNo(&messages.SettingsChanged{})
}

func TestOptionsThatANewlySetModelLacksAreDropped(t *testing.T) {
	for name, open := range map[string]func(*testkit.Kit) *testkit.Session{"live": liveSession, "parked": (*testkit.Kit).SessionWithHistory} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			k.Agent.OfferWith("tiny", &messages.Option{Id: "verbose", Current: "off", Values: []string{"off", "on"}})
			s := open(k)

			require.NoError(t, s.Set(k.Context(), agentruntime.Change{Model: "tiny"}))

			require.Equal(t, "model=tiny mode=plan verbose=on #apple", s.Prompt("hello").RequireCompleted())
			only(t, s, &messages.SettingsChanged{Dropped: map[string]string{"effort": "high"}})
		})
	}
}

func TestAnOptionSetTogetherWithAModelThatLacksItIsRefused(t *testing.T) {
	k := testkit.New(t)
	k.Agent.OfferWith("tiny")
	s := liveSession(k)

	err := s.Set(k.Context(), agentruntime.Change{Model: "tiny", Options: map[string]string{"effort": "low"}})

	require.Equal(t, "effort", failureOf(t, err, fault.SettingRefused).GetSetting().GetField())
	require.Equal(t, chosen, settings(s))
}

func TestSetWithNoAgentIsCheckedAtTheNextRestore(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()

	require.NoError(t, s.Set(k.Context(), agentruntime.Change{Mode: "bogus"}))
	require.Empty(t, calls(k.Agent))

	require.Equal(t, "bogus", s.Prompt("hello").RequireFailed(fault.SettingRefused).Cause().GetSetting().GetValue())
	require.Empty(t, prompts(k.Agent))
}

func TestSetLetsAFailedSessionGoOn(t *testing.T) {
	for name, c := range map[string]struct {
		shrink func(*messages.Catalog)
		change agentruntime.Change
		want   string
	}{
		"another value": {
			func(c *messages.Catalog) { c.Mode.Values = []string{"ask", "auto"} },
			agentruntime.Change{Mode: "auto"}, "model=large mode=auto effort=high verbose=on",
		},
		"unset": {withoutOption("effort"), agentruntime.Change{Unset: []string{"effort"}}, "model=large mode=plan verbose=on"},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t)
			s := liveSession(k)
			k.Agent.Offer(c.shrink)
			requireCode(t, s.Reset(k.Context()), fault.SettingRefused)

			require.NoError(t, s.Set(k.Context(), c.change))

			require.Equal(t, c.want+" #apple", s.Prompt("hello").RequireCompleted())
		})
	}
}

func TestARefusedFirstStartLeavesNoSession(t *testing.T) {
	k := testkit.New(t)
	options := agentruntime.SessionOptions{Name: "fix-ci", Agent: testkit.AgentName, Mode: "plan"}
	k.Agent.Next(testkit.SetOf("mode"), testkit.Pretend())

	_, err := k.Runtime.NewSession(k.Context(), options)

	requireCode(t, err, fault.SettingRefused)
	require.Zero(t, k.Agent.Live())
	require.Empty(t, collect(t, k.Runtime.List(k.Context(), nil)))
	require.Equal(t, "fix-ci", k.NewSession(options).Name())
}

func TestCommandsThatNeedAnIdleSessionAreRefusedAsBusy(t *testing.T) {
	for name, occupy := range map[string]func(*testkit.Kit) *testkit.Session{
		"in a turn": func(k *testkit.Kit) *testkit.Session {
			s, _, _ := busySession(k)
			return s
		},
		"in a reset": func(k *testkit.Kit) *testkit.Session {
			s, creating := liveSession(k), k.Agent.Hold(testkit.NewSession)
			k.Go(s.Reset)
			creating.Reached()
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := testkit.New(t, withAgent("other", testkit.NewAgent(t)))
			s, ctx := occupy(k), k.Context()
			k.Agent.Mark()

			requireCode(t, s.Reset(ctx), fault.Busy)
			requireCode(t, s.Restart(ctx), fault.Busy)
			requireCode(t, s.Park(ctx), fault.Busy)
			requireCode(t, s.Switch(ctx, agentruntime.Target{Agent: "other"}), fault.Busy)
			requireCode(t, s.Set(ctx, agentruntime.Change{Mode: "auto", Permissions: agentruntime.PolicyAllow}), fault.Busy)
			require.Equal(t, agentruntime.PolicyAsk, s.Info().GetPermissions())

			require.NoError(t, s.Set(ctx, agentruntime.Change{Permissions: agentruntime.PolicyDeny}))
			require.Equal(t, agentruntime.PolicyDeny, s.Info().GetPermissions())
			require.Empty(t, calls(k.Agent))
		})
	}
}
