//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/e2e/internal/fakemodel"
	"github.com/agentruntime/agentruntime/messages"
)

func TestSettingsAndConversationHold(t *testing.T) {
	onEachAgent(t, func(t *testing.T, a agent) {
		s := newRig(t).start(t, a.flags(a.mode)...)

		// check asks, and holds the model's request to the settings and to exactly these markers.
		check := func(t *testing.T, text string, markers ...string) *messages.SessionInfo {
			t.Helper()
			turn := s.ask(t, text)
			assertReachedModel(t, a, turn)
			assert.Equal(t, markers, turn.Markers())
			info := s.info(t)
			assert.Equal(t, a.model, info.GetConfig().GetModel())
			assert.Equal(t, a.mode, info.GetConfig().GetMode())
			assert.Equal(t, a.mode, info.GetCatalog().GetMode().GetCurrent())
			return info
		}
		last := check(t, "Remember MARKER-a.", "MARKER-a")

		step(t, "reset", func(t *testing.T) {
			s.do(t, "reset")
			info := check(t, "Remember MARKER-b.", "MARKER-b")
			assert.NotEqual(t, last.GetNativeId(), info.GetNativeId())
			last = info
		})

		step(t, "reset by restart", func(t *testing.T) {
			old := processesIn(t, s.work)
			s.do(t, "reset", "--restart")
			info := check(t, "Remember MARKER-c.", "MARKER-c")
			assert.NotEqual(t, last.GetNativeId(), info.GetNativeId())
			for pid, args := range processesIn(t, s.work) {
				assert.NotContains(t, old, pid, "it outlived the restart: %s", args)
			}
			assert.Empty(t, s.transfers(t, 0))
			assert.Empty(t, s.handoffs(t, 0))
			last = info
		})

		step(t, "lost session files", func(t *testing.T) {
			s.endsAgent(t, func() { s.do(t, "park") })
			require.DirExists(t, filepath.Join(s.home, a.sessions))
			require.NoError(t, os.RemoveAll(filepath.Join(s.home, a.sessions)))

			info := check(t, "Remember MARKER-d too.", "MARKER-c", "MARKER-d")
			assert.NotEqual(t, last.GetNativeId(), info.GetNativeId())
			assert.Equal(t, []string{"RESUME_FAILED"}, s.transfers(t, 0))
			assert.Len(t, s.handoffs(t, 0), 1)
			last = info
		})

		step(t, "park", func(t *testing.T) {
			s.endsAgent(t, func() { s.do(t, "park") })
			if a.fragileMinute {
				time.Sleep(time.Until(last.GetUpdateTime().AsTime().Truncate(time.Minute).Add(time.Minute)))
			}
			info := check(t, "Remember MARKER-e too.", "MARKER-c", "MARKER-d", "MARKER-e")
			assert.Equal(t, last.GetNativeId(), info.GetNativeId())
			assert.Empty(t, s.transfers(t, last.GetLastSeq()))
			assert.Empty(t, s.handoffs(t, last.GetLastSeq()))
			last = info
		})

		step(t, "kill -9 of the host", func(t *testing.T) {
			s.endsAgent(t, func() { s.crash(t) })
			s.serve(t)
			info := check(t, "What were they?", "MARKER-c", "MARKER-d", "MARKER-e")
			assert.Equal(t, last.GetNativeId(), info.GetNativeId())
			assert.Empty(t, s.transfers(t, last.GetLastSeq()))
		})

		for _, turn := range s.model.Turns() {
			assertReachedModel(t, a, turn)
		}
	})
}

// assertReachedModel checks the settings in the request itself, whatever the agent says of them.
func assertReachedModel(t *testing.T, a agent, turn *fakemodel.Request) {
	t.Helper()
	assert.Equal(t, a.api, turn.API)
	assert.Equal(t, a.wireModel, turn.Model)
	assert.Equal(t, a.effort, turn.Effort)
}
