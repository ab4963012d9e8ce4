//go:build e2e && linux

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/e2e/internal/fakemodel"
)

// The demo checks itself by the agent's replies. This holds its word to what the model saw.
func TestDemoPassesOnARealAgent(t *testing.T) {
	onEachAgent(t, func(t *testing.T, a agent) {
		const prompts = 4
		r := newRig(t)
		r.model.Script(slices.Repeat([]fakemodel.Reply{fakemodel.Recite()}, prompts)...)

		assert.Contains(t, r.run(t, "demo", "--agent", a.name), "Every check passed.")

		turns := r.model.Turns()
		require.Len(t, turns, prompts)
		assert.Equal(t, []string{"MARKER-apple"}, turns[0].Markers())
		for _, turn := range turns[1:] {
			assert.Equal(t, []string{"MARKER-plum"}, slices.Compact(turn.Markers()))
		}
		assert.Contains(t, turns[prompts-1].News(), "release-notes — ")
	})
}
