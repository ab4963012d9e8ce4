//go:build e2e && linux

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/e2e/internal/fakemodel"
)

// profile is the configuration of a profile that has the agent's name, with "on-" in front.
func (a agent) profile() string {
	return fmt.Sprintf("[profiles.on-%s]\nagent = %q\nmodel = %q\nmode = %q\noptions = { %s = %q }\n",
		a.name, a.name, a.model, a.mode, a.effortOption, a.effort)
}

func TestEveryMarkerArrivesOnceAcrossAgents(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(t, opencode.profile()+codex.profile()+claude.profile())
	s := r.start(t, "--profile", "on-opencode")

	var markers, natives []string
	for i, a := range []agent{opencode, codex, claude, opencode} {
		if i > 0 {
			s.do(t, "switch", "--profile", "on-"+a.name)
		}
		// The second prompt shows that the handoff is not sent again.
		for j := range 2 {
			markers = append(markers, fmt.Sprintf("MARKER-%s%d%d", a.name, i, j))
			turn := s.ask(t, "Remember "+markers[len(markers)-1]+".")
			assertReachedModel(t, a, turn)
			require.Equal(t, markers, turn.Markers())
		}
		natives = append(natives, s.info(t).GetNativeId())
	}

	assert.Equal(t, natives[0], natives[3], "opencode did not get its own session back")
	assert.Equal(t, []string{"SWITCH", "SWITCH", "SWITCH"}, s.transfers(t, 0))
	assert.Len(t, s.handoffs(t, 0), 3)
}

func TestQuotaErrorIsAnsweredByTheNextAgent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(t, claude.profile()+`fallback = ["on-codex", "on-opencode"]`+"\n"+codex.profile()+opencode.profile())
	s := r.start(t, "--profile", "on-claude")
	assertReachedModel(t, claude, s.ask(t, "Remember MARKER-a."))

	s.model.Fail(claude.api, fakemodel.Quota)
	// Claude Code streams its error as a reply, so the output has more than the answer.
	reply := s.do(t, "prompt", "Remember MARKER-b too.")
	turns := s.model.Turns()
	answered := turns[len(turns)-1]
	assertReachedModel(t, codex, answered)
	assert.Contains(t, reply, answered.Echo())
	assert.Equal(t, []string{"MARKER-a", "MARKER-b"}, answered.Markers())
	assert.NotContains(t, answered.Body, "Credit balance", "the error was handed over as a reply")
	assert.Equal(t, []string{"USAGE_LIMIT"}, s.transfers(t, 0))

	s.model.Fail(codex.api, fakemodel.Quota)
	answered = s.ask(t, "Remember MARKER-c too.")
	assertReachedModel(t, opencode, answered)
	assert.Equal(t, []string{"MARKER-a", "MARKER-b", "MARKER-c"}, answered.Markers())
	assert.Equal(t, []string{"USAGE_LIMIT", "USAGE_LIMIT"}, s.transfers(t, 0))
	assert.Equal(t, opencode.name, s.info(t).GetAgent())
}
