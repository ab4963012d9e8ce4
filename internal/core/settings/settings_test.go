package settings_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

var (
	fields = []string{settings.Model, settings.Mode, "a", "b"}
	values = []string{"x", "y", "z"}
)

// someCatalog may lack any field, and any value.
func someCatalog(random *rand.Rand) *messages.Catalog {
	option := func(id string) *messages.Option {
		if random.IntN(8) == 0 {
			return nil
		}
		offered := values[:min(len(values), 2+random.IntN(4))]
		return &messages.Option{Id: id, Values: offered, Current: offered[random.IntN(len(offered))]}
	}
	options := slices.DeleteFunc([]*messages.Option{option("b"), option("a")}, func(o *messages.Option) bool { return o == nil })
	return &messages.Catalog{Model: option(settings.Model), Mode: option(settings.Mode), Options: options}
}

// someSnapshot has been through some of what can happen to one.
func someSnapshot(random *rand.Rand) (s settings.Snapshot) {
	for range random.IntN(5) {
		switch random.IntN(4) {
		case 0:
			s = s.Settle(someCatalog(random))
		case 1:
			s = s.Follow(someCatalog(random), someCatalog(random))
		default:
			s = s.Choose(&messages.Settings{Options: map[string]string{fields[random.IntN(len(fields))]: values[random.IntN(len(values))]}})
		}
	}
	return settings.Of(s.Proto())
}

func TestASnapshotNeverChangesAndSurvivesBeingStored(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := someSnapshot(random)
		stored, live := s.Proto(), someCatalog(random)

		s.Take(live)
		s.Settle(live)
		s.Follow(nil, live)
		s.Choose(&messages.Settings{Model: "other"}, "a")
		_, _ = s.Restore("agent", "", live).Next(&messages.Catalog{})

		require.Nil(t, s.Since(stored), "seed %d", seed)
	}
}

func TestARestoreEndsInForceOrFailsWhateverTheAgentDoes(t *testing.T) {
	var restored, failed, dropped int
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 1))
		s, live := someSnapshot(random), someCatalog(random)
		restore, last := s.Restore("agent", "", live), -1
		setting, failure := restore.Next(live)
		for ; setting != nil; setting, failure = restore.Next(live) {
			require.Greater(t, slices.Index(fields, setting.Field), last, "seed %d: each is sent once, in order", seed)
			last = slices.Index(fields, setting.Field)
			if settings.Find(live, setting.Field).Current = setting.Value; random.IntN(6) == 0 {
				live = someCatalog(random)
			}
		}
		if failure != nil {
			failed++
			require.True(t, s.Has(failure.GetSetting().GetField()), "seed %d: %v", seed, failure)
			continue
		}
		restored++
		require.True(t, restore.Snapshot().InForce(live), "seed %d", seed)
		stored := s.Proto()
		for _, id := range settings.Fields(stored.GetConfig()) {
			if !restore.Snapshot().Has(id) {
				dropped++
				require.Contains(t, restore.Snapshot().Since(stored).GetDropped(), id, "seed %d: every drop is recorded", seed)
				require.NotContains(t, fields[:2], id, "seed %d", seed)
				require.Equal(t, slices.Contains(stored.GetProvisional(), id), slices.Contains(stored.GetChosen(), id), "seed %d: a choice was dropped", seed)
			}
		}
	}
	require.Greater(t, min(restored, failed, dropped), 50, "the seeds no longer reach every case")
}

func TestAModeIsLeftOutOnlyIfAnOptionHasTakenItsPlace(t *testing.T) {
	config := &messages.Settings{Mode: "high", Options: map[string]string{"thinking": "low"}}
	twin := &messages.Catalog{Options: []*messages.Option{{Id: "thinking", Values: []string{"low", "high"}}}}
	found := settings.Of(&messages.Snapshot{Config: config})

	require.False(t, found.WithoutLegacyMode(twin).Has(settings.Mode))
	require.True(t, found.WithoutLegacyMode(&messages.Catalog{}).Has(settings.Mode))
	require.True(t, found.Choose(config).WithoutLegacyMode(twin).Has(settings.Mode))
}
