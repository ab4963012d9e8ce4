//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

func TestSettingsAndConversationHold(t *testing.T) {
	// Kilo is opencode's code, and takes the longest of all to start.
	agents := slices.DeleteFunc(slices.Clone(rig.AllAgents), func(a rig.Agent) bool { return a.String() == "kilo" })
	onEach(t, agents, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		s := r.Start(t, a.Flags(a.Mode)...)

		// check asks, and holds the model's request to the settings and to exactly these markers.
		check := func(t *testing.T, text string, markers ...string) *messages.SessionInfo {
			t.Helper()
			turn := s.Ask(t, text)
			assertReachedModel(t, a, turn)
			assert.Equal(t, markers, turn.Markers())
			info := s.Info(t)
			assert.Equal(t, a.Model, info.GetConfig().GetModel())
			assert.Equal(t, a.Mode, info.GetConfig().GetMode())
			assert.Equal(t, a.Mode, info.GetCatalog().GetMode().GetCurrent())
			return info
		}
		last := check(t, "Remember MARKER-a.", "MARKER-a")

		step(t, "reset", func(t *testing.T) {
			s.Do(t, "reset")
			info := check(t, "Remember MARKER-b.", "MARKER-b")
			assert.NotEqual(t, last.GetNativeId(), info.GetNativeId())
			last = info
		})

		step(t, "reset by restart", func(t *testing.T) {
			old := rig.ProcessesIn(t, s.Work)
			s.Do(t, "reset", "--restart")
			info := check(t, "Remember MARKER-c.", "MARKER-c")
			assert.NotEqual(t, last.GetNativeId(), info.GetNativeId())
			for pid, args := range rig.ProcessesIn(t, s.Work) {
				assert.NotContains(t, old, pid, "it outlived the restart: %s", args)
			}
			assert.Empty(t, s.Transfers(t, 0))
			assert.Empty(t, s.Handoffs(t, 0))
			last = info
		})

		step(t, "lost session files", func(t *testing.T) {
			s.EndsAgent(t, func() { s.Do(t, "park") })
			require.DirExists(t, filepath.Join(s.Home, a.Sessions))
			require.NoError(t, os.RemoveAll(filepath.Join(s.Home, a.Sessions)))

			info := check(t, "Remember MARKER-d too.", "MARKER-c", "MARKER-d")
			assert.NotEqual(t, last.GetNativeId(), info.GetNativeId())
			assert.Equal(t, []string{"RESUME_FAILED"}, s.Transfers(t, 0))
			assert.Len(t, s.Handoffs(t, 0), 1)
			last = info
		})

		step(t, "park", func(t *testing.T) {
			s.EndsAgent(t, func() { s.Do(t, "park") })
			info := check(t, "Remember MARKER-e too.", "MARKER-c", "MARKER-d", "MARKER-e")
			assert.Equal(t, last.GetNativeId(), info.GetNativeId())
			assert.Empty(t, s.Transfers(t, last.GetLastSeq()))
			assert.Empty(t, s.Handoffs(t, last.GetLastSeq()))
			last = info
		})

		step(t, "kill -9 of the host", func(t *testing.T) {
			s.EndsAgent(t, func() { s.Crash(t) })
			s.Serve(t)
			info := check(t, "What were they?", "MARKER-c", "MARKER-d", "MARKER-e")
			assert.Equal(t, last.GetNativeId(), info.GetNativeId())
			assert.Empty(t, s.Transfers(t, last.GetLastSeq()))
		})

		for _, turn := range s.Model.Turns() {
			assertReachedModel(t, a, turn)
		}
	})
}

// assertReachedModel checks the settings in the request itself, whatever the agent says of them.
func assertReachedModel(t *testing.T, a rig.Agent, turn *fakemodel.Request) {
	t.Helper()
	assert.Equal(t, a.API, turn.API)
	assert.Equal(t, a.WireModel, turn.Model)
	assert.Equal(t, a.Effort, turn.Effort)
}
