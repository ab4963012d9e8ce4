package tools

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
)

func TestAHiddenSkillIsReadOnlyBetweenItsInvocationAndAReset(t *testing.T) {
	h, s := newHost(t), logtest.New()
	h.write("a/wipe/SKILL.md", "---\ndisable-model-invocation: true\n---\nEmpties staging.")
	h.write("a/wipe/steps.md", "The steps.")
	client := h.connect("a", overHTTP)
	requireHidden := func() {
		t.Helper()
		h.store("a", s)
		for _, path := range []string{"", "steps.md"} {
			_, err := try(t, client, skillView, args{"name": "wipe", "path": path})
			require.ErrorContains(t, err, "there is no skill")
		}
	}

	s.Turn("what would /wipe do?", "/wipe")
	run := s.Queue("/wipe now")
	requireHidden()

	s.Start(run)
	s.Send(run)
	h.store("a", s)
	require.Equal(t, "The steps.", call(t, client, skillView, args{"name": "wipe", "path": "steps.md"}))
	require.Equal(t, "No skills are installed.", call(t, client, skillsList, nil))

	s.Complete()
	s.Reset()
	requireHidden()
}
