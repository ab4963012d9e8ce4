//go:build e2e && linux

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

func installSkill(t *testing.T, s rig.Session, name, description, body string) {
	t.Helper()
	text := fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, body)
	rig.WriteFile(t, filepath.Join(s.Work, ".agents", "skills", name, "SKILL.md"), text)
}

func reloadKeepsPromptCache(t *testing.T, s rig.Session, _ rig.Agent) {
	s.Ask(t, "Here is a first message.")
	before := s.Ask(t, "Here is a second.")
	turns := len(s.Model.Turns())

	installSkill(t, s, "tide-tables", "Predicts the tides", "Ask the harbour master.")
	const line = "tide-tables — Predicts the tides"
	assert.Contains(t, s.Do(t, "reload-skills"), "tide-tables")
	require.Len(t, s.Model.Turns(), turns, "the reload reached the model")

	after := s.Ask(t, "Here is a third.")
	requireExtends(t, before, after)
	require.Equal(t, 1, occurrences(after, line))
	note, prompt := strings.Index(after.LatestInput(), line), strings.Index(after.LatestInput(), "Here is a third.")
	assert.True(t, 0 <= note && note < prompt, "the note is not in front of the user's text:\n%s", after.LatestInput())

	later := s.Ask(t, "Here is a fourth.")
	requireExtends(t, after, later)
	assert.Equal(t, 1, occurrences(later, line))
	assert.NotContains(t, later.LatestInput(), line)
}

// requireExtends checks that a request repeats an earlier one byte for byte, and only adds messages.
func requireExtends(t *testing.T, earlier, later *fakemodel.Request) {
	t.Helper()
	require.NotEmpty(t, earlier.System)
	require.Equal(t, earlier.System, later.System)
	require.Equal(t, earlier.Tools, later.Tools)
	require.Greater(t, len(later.Messages), len(earlier.Messages))
	// In every request, Claude Code moves this mark of where the cache ends to the last message.
	unmark := strings.NewReplacer(`,"cache_control":{"type":"ephemeral"}`, "").Replace
	for i, message := range earlier.Messages {
		require.Equal(t, unmark(message.JSON), unmark(later.Messages[i].JSON), "message %d", i)
	}
}

func occurrences(turn *fakemodel.Request, text string) int {
	return strings.Count(fakemodel.Message{JSON: turn.Body}.Text(), text)
}

// callUnasked has the model call a tool, and returns the result. The session's policy is to ask.
func callUnasked(t *testing.T, s rig.Session, tool string, args map[string]any) string {
	t.Helper()
	s.Model.Script(fakemodel.Call(tool, args))
	run := s.Begin(t, "Use your tool.")
	// A request that waits for the user would hold the run open, so it ends this wait too.
	event := rig.Await(t, s, run, func(e *messages.Event) *messages.Event {
		if request := e.GetPermissionRequested(); e.GetRunEnded() != nil || request != nil && !request.GetAutomatic() {
			return e
		}
		return nil
	})
	require.Nil(t, event.GetPermissionRequested(), "the user was asked")
	s.RequireEnd(t, run, completed)
	turns := s.Model.Turns()
	return turns[len(turns)-1].LatestInput()
}

func skillViewNeedsNoPermission(t *testing.T, s rig.Session, _ rig.Agent) {
	installSkill(t, s, "knots", "Ties knots", "The rabbit goes round the tree.")
	rig.WriteFile(t, filepath.Join(s.Work, ".agents", "skills", "knots", "reef.md"), "Right over left.\n")

	assert.Contains(t, callUnasked(t, s, "skills_list", nil), "Ties knots")
	assert.Contains(t, callUnasked(t, s, "skill_view", map[string]any{"name": "knots"}), "The rabbit goes round the tree.")
	assert.Contains(t, callUnasked(t, s, "skill_view", map[string]any{"name": "knots", "path": "reef.md"}), "Right over left.")
}

func historyReadNeedsNoPermission(t *testing.T, s rig.Session, _ rig.Agent) {
	s.Model.Script(fakemodel.Say("The spare is under the mat."))
	s.Do(t, "prompt", "The key is in the shed.")

	history := callUnasked(t, s, "history_read", nil)
	assert.Contains(t, history, "The key is in the shed.")
	assert.Contains(t, history, "The spare is under the mat.")
}
