//go:build e2e && linux

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// The demo checks itself by the agent's replies. This holds its word to what the model saw.
func TestDemoPassesOnARealAgent(t *testing.T) {
	onEach(t, rig.QuickAgents, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		const prompts = 4
		r.Model.Script(slices.Repeat([]fakemodel.Reply{fakemodel.Recite()}, prompts)...)

		assert.Contains(t, r.Run(t, "demo", "--agent", a.Name), "Every check passed.")

		turns := r.Model.Turns()
		require.Len(t, turns, prompts)
		assert.Equal(t, []string{"MARKER-apple"}, turns[0].Markers())
		for _, turn := range turns[1:] {
			assert.Equal(t, []string{"MARKER-plum"}, slices.Compact(turn.Markers()))
		}
		assert.Contains(t, turns[prompts-1].LatestInput(), "release-notes — ")
	})
}
