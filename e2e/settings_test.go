//go:build e2e && linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

const firstRule, secondRule = "Sign every reply as Quill.", "Sign every reply as Inkwell."

func TestSettingsAndConversationHold(t *testing.T) {
	// Kilo is opencode's code, and takes the longest of all to start.
	agents := slices.DeleteFunc(slices.Clone(rig.AllAgents), func(a rig.Agent) bool { return a.String() == "kilo" })
	onEach(t, agents, func(t *testing.T, r *rig.Rig, a rig.Agent) {
		s := r.Start(t, append(a.Flags(a.Mode), "--instructions", firstRule)...)
		asked := 0

		// check asks, and holds the model's request to the settings and to exactly these markers.
		check := func(t *testing.T, text string, markers ...string) *messages.SessionInfo {
			t.Helper()
			turn := s.Ask(t, text)
			assertReachedModel(t, a, turn)
			assert.Equal(t, markers, turn.Markers())
			assertInstructed(t, a, turn)
			info := s.Info(t)
			asked++
			assertSpent(t, a, info.GetSpend(), asked, len(s.Model.Requests()))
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

		step(t, "changed instructions", func(t *testing.T) {
			s.Do(t, "set", "--instructions", secondRule)
			assert.Contains(t, s.Ask(t, "Go on.").LatestInput(), secondRule)
			assert.Equal(t, 1, occurrences(s.Ask(t, "And on."), secondRule))
			assert.NotContains(t, s.Do(t, "history"), "Sign every")
		})

		for _, turn := range s.Model.Turns() {
			assertReachedModel(t, a, turn)
		}
	})
}

// assertInstructed holds the model's request to one copy of the standing instructions, in the right place.
func assertInstructed(t *testing.T, a rig.Agent, turn *fakemodel.Request) {
	t.Helper()
	assert.Equal(t, 1, occurrences(turn, firstRule))
	inPrompt := slices.ContainsFunc(turn.Messages, func(m fakemodel.Message) bool {
		return gjson.Get(m.JSON, "role").Str == "user" && strings.Contains(m.Text(), firstRule)
	})
	assert.Equal(t, !a.SystemPrompt, inPrompt)
}

// assertSpent takes the number of turns, each of one request, and that of all requests. The others are for titles and the like.
func assertSpent(t *testing.T, a rig.Agent, spend *messages.Spend, turns, requests int) {
	t.Helper()
	if a.NoTokens {
		assert.Nil(t, spend.GetTokens())
	} else {
		assert.EqualValues(t, 1000*turns, spend.GetTokens().GetInput())
		assert.EqualValues(t, 10*turns, spend.GetTokens().GetOutput())
	}
	assert.GreaterOrEqual(t, spend.GetCost()+1e-9, a.Price*float64(turns))
	assert.LessOrEqual(t, spend.GetCost()-1e-9, a.Price*float64(requests))
	assert.Equal(t, a.Price == 0, spend.GetIncomplete())
}

// assertReachedModel checks the settings in the request itself, whatever the agent says of them.
func assertReachedModel(t *testing.T, a rig.Agent, turn *fakemodel.Request) {
	t.Helper()
	assert.Equal(t, a.API, turn.API)
	assert.Equal(t, a.WireModel, turn.Model)
	assert.Equal(t, a.Effort, turn.Effort)
}
