package agentruntime_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestACatalogWithOptionsOnlyOrNothingIsReadyAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		offer   func(*messages.Catalog)
		options map[string]string
		sent    []string
		reply   string
	}{
		"options only": {
			func(c *messages.Catalog) { c.Model, c.Mode = nil, nil },
			map[string]string{"effort": "high"}, []string{"Set effort=high", "Set verbose=off"}, "effort=high verbose=off",
		},
		"empty": {offer: func(c *messages.Catalog) { c.Reset() }},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
				k.Agent.Offer(c.offer)
				s := afterOneTurn(k, agentruntime.SessionOptions{Options: c.options})

				// The clock stands still, so a restore that waited for more would never end.
				require.NoError(t, path.run(k, s))

				require.Equal(t, c.sent, calls(k.Agent, testkit.Set))
				require.Equal(t, c.reply, s.Prompt("hello").RequireCompleted())
				require.Equal(t, c.reply, settings(s))
			})
		})
	}
}

func TestAChosenValueThatTheFreshSessionLacksFailsTheReset(t *testing.T) {
	for name, c := range map[string]struct {
		shrink  func(*messages.Catalog)
		field   string
		offered []string
		sent    int
	}{
		"empty catalog": {func(c *messages.Catalog) { c.Reset() }, "model", nil, 0},
		"no model":      {func(c *messages.Catalog) { c.Model = nil }, "model", nil, 0},
		"model's value": {func(c *messages.Catalog) { c.Model.Values = []string{"small"} }, "model", []string{"small"}, 0},
		"no mode":       {func(c *messages.Catalog) { c.Mode = nil }, "mode", nil, 1},
		"mode's value":  {func(c *messages.Catalog) { c.Mode.Values = []string{"ask"} }, "mode", []string{"ask"}, 1},
		"no option":     {withoutOption("effort"), "effort", nil, 2},
		"option's value": {
			func(c *messages.Catalog) { c.Options[0].Values = []string{"off"} }, "verbose", []string{"off"}, 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
				s := liveSession(k)
				k.Agent.Offer(c.shrink)

				failure := failureOf(t, path.run(k, s), fault.SettingRefused)

				only(t, s, failedWith(fault.SettingRefused))
				require.Equal(t, c.field, failure.GetSetting().GetField())
				require.ElementsMatch(t, c.offered, failure.GetSetting().GetOffered())
				require.ElementsMatch(t, restore[:c.sent], calls(k.Agent, testkit.Set))
				requireNoReset(t, k, s)
			})
		})
	}
}

func TestAModelOrModeThatNobodyChoseIsStillRequired(t *testing.T) {
	for field, shrink := range map[string]func(*messages.Catalog){
		"model": func(c *messages.Catalog) { c.Model = nil },
		"mode":  func(c *messages.Catalog) { c.Mode = nil },
	} {
		t.Run(field, func(t *testing.T) {
			onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
				s := afterOneTurn(k, agentruntime.SessionOptions{})
				k.Agent.Offer(shrink)

				require.Equal(t, field, failureOf(t, path.run(k, s), fault.SettingRefused).GetSetting().GetField())
			})
		})
	}
}

func TestAnOptionThatNobodyChoseIsDroppedOnRecord(t *testing.T) {
	for name, shrink := range map[string]func(*messages.Catalog){
		"no option": withoutOption("verbose"),
		"no value": func(c *messages.Catalog) {
			c.Options[0] = &messages.Option{Id: "verbose", Current: "1", Values: []string{"1", "2"}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
				s := afterOneTurn(k, agentruntime.SessionOptions{Model: "large"})
				k.Agent.Offer(shrink)

				require.NoError(t, path.run(k, s))

				require.Equal(t, []string{"Set model=large", "Set mode=ask", "Set effort=low"}, calls(k.Agent, testkit.Set))
				only(t, s, &messages.SettingsChanged{Dropped: map[string]string{"verbose": "off"}})
				require.Equal(t, "model=large mode=ask effort=low", settings(s))
			})
		})
	}
}

func TestTheSnapshotLeavesOutWhatTheLiveCatalogNoLongerLists(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Agent.Act(s.ID(), testkit.Withdraw("effort"), testkit.Say("withdrawn"))
		s.Expect(&messages.AgentMessage{Text: "withdrawn"})

		require.NoError(t, path.run(k, s))

		require.Equal(t, []string{"Set model=large", "Set mode=plan", "Set verbose=on"}, calls(k.Agent, testkit.Set))
		only(t, s, &messages.SettingsChanged{Dropped: map[string]string{"effort": "high"}})
		require.Equal(t, "model=large mode=plan verbose=on", settings(s))
	})
}

func TestTheCatalogIsReadAgainAfterTheModel(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		k.Agent.OfferWith("small")
		s := liveSession(k)

		require.NoError(t, path.run(k, s))

		require.Equal(t, chosen, s.Prompt("hello").RequireCompleted())
	})
}

func TestARestoreWaitsForACatalogThatIsNotKnownYet(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Agent.Next(testkit.NewSession, testkit.WithholdCatalog())
		wait := path.start(k, s)
		k.Clock.WaitTimer(2 * time.Second)
		require.Empty(t, calls(k.Agent, testkit.Set))

		k.Agent.Act(s.ID(), testkit.AnnounceDefaults())

		require.NoError(t, wait())
		require.Equal(t, restore, calls(k.Agent, testkit.Set))
		s.RequireNo(&messages.SettingsChanged{})
	})
}

func TestACatalogThatNeverComesDropsNothing(t *testing.T) {
	onBothPaths(t, func(t *testing.T, k *testkit.Kit, path resetPath) {
		s := liveSession(k)
		k.Agent.Next(testkit.NewSession, testkit.WithholdCatalog())
		wait := path.start(k, s)

		k.Clock.WaitTimer(2 * time.Second)
		k.Clock.Advance(2 * time.Second)

		requireCode(t, wait(), fault.SettingRefused)
		requireNoReset(t, k, s)
	})
}

func TestModelAndModeAreNeverSentAgainAsOptions(t *testing.T) {
	k := testkit.New(t)
	options := agentruntime.SessionOptions{Agent: testkit.AgentName, Model: "large", Options: map[string]string{"model": "tiny"}}

	_, err := k.Runtime.NewSession(k.Context(), options)

	requireCode(t, err, fault.Invalid)
	require.Empty(t, calls(k.Agent, testkit.Set))
}

func TestAnUnlistedModelIsSentOnlyWhereItIsPermitted(t *testing.T) {
	k := testkit.New(t)
	options := agentruntime.SessionOptions{Agent: testkit.AgentName, Model: "private"}

	_, err := k.Runtime.NewSession(k.Context(), options)
	requireCode(t, err, fault.SettingRefused)
	require.Empty(t, calls(k.Agent, testkit.Set))

	k.Agent.Offer(func(c *messages.Catalog) { c.Model.UnlistedAllowed = true })
	require.Contains(t, k.NewSession(options).Prompt("hello").RequireCompleted(), "model=private")
}
