//go:build e2e && linux

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

// profile is the configuration of a profile that has the agent's name, with "on-" in front.
func profile(a rig.Agent) string {
	return fmt.Sprintf("[profiles.on-%s]\nagent = %q\nmodel = %q\nmode = %q\noptions = { %s = %q }\n",
		a.Name, a.Name, a.Model, a.Mode, a.EffortOption, a.Effort)
}

func TestEveryMarkerArrivesOnceAcrossAgents(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Configure(t, profile(rig.OpenCode)+profile(rig.Codex)+profile(rig.Claude))
	s := r.Start(t, "--profile", "on-opencode")

	var markers, natives []string
	for i, a := range []rig.Agent{rig.OpenCode, rig.Codex, rig.Claude, rig.OpenCode} {
		if i > 0 {
			s.Do(t, "switch", "--profile", "on-"+a.Name)
		}
		// The second prompt shows that the handoff is not sent again.
		for j := range 2 {
			markers = append(markers, fmt.Sprintf("MARKER-%s%d%d", a.Name, i, j))
			turn := s.Ask(t, "Remember "+markers[len(markers)-1]+".")
			assertReachedModel(t, a, turn)
			require.Equal(t, markers, turn.Markers())
		}
		natives = append(natives, s.Info(t).GetNativeId())
	}

	assert.Equal(t, natives[0], natives[3], "opencode did not get its own session back")
	assert.Equal(t, []string{"SWITCH", "SWITCH", "SWITCH"}, s.Transfers(t, 0))
	assert.Len(t, s.Handoffs(t, 0), 3)
}

func TestQuotaErrorIsAnsweredByTheNextAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Configure(t, profile(rig.Claude)+`fallback = ["on-codex", "on-opencode"]`+"\n"+profile(rig.Codex)+profile(rig.OpenCode))
	s := r.Start(t, "--profile", "on-claude")
	assertReachedModel(t, rig.Claude, s.Ask(t, "Remember MARKER-a."))

	s.Model.Fail(rig.Claude.API, fakemodel.Quota)
	// Claude Code streams its error as a reply, so the output has more than the answer.
	reply := s.Do(t, "prompt", "Remember MARKER-b too.")
	turns := s.Model.Turns()
	answered := turns[len(turns)-1]
	assertReachedModel(t, rig.Codex, answered)
	assert.Contains(t, reply, answered.Echo())
	assert.Equal(t, []string{"MARKER-a", "MARKER-b"}, answered.Markers())
	assert.NotContains(t, answered.Body, "Credit balance", "the error was handed over as a reply")
	assert.Equal(t, []string{"USAGE_LIMIT"}, s.Transfers(t, 0))

	s.Model.Fail(rig.Codex.API, fakemodel.Quota)
	answered = s.Ask(t, "Remember MARKER-c too.")
	assertReachedModel(t, rig.OpenCode, answered)
	assert.Equal(t, []string{"MARKER-a", "MARKER-b", "MARKER-c"}, answered.Markers())
	assert.Equal(t, []string{"USAGE_LIMIT", "USAGE_LIMIT"}, s.Transfers(t, 0))
	assert.Equal(t, rig.OpenCode.Name, s.Info(t).GetAgent())
}
