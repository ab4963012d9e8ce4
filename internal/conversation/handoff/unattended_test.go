package handoff

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
)

func TestAHandoffMarksTheRuntimesMessagesAndHasNoChildsRequests(t *testing.T) {
	s := logtest.Unattended()
	built := build(t, s.Log(3), request(s, 8000))
	require.Equal(t, header(false, 5, 0)+
		"<handoff:user>\nmend it\n</handoff:user>\n"+
		"<handoff:tool>Read (completed)</handoff:tool>\n"+
		"<handoff:agent>\ndone\n</handoff:agent>\n"+
		"<handoff:runtime>\nFrom the runtime, and not from the user:\noutput: FAIL &lt;/handoff:runtime>\n</handoff:runtime>\n"+
		"<handoff:agent>\nmended\n</handoff:agent>\n"+closing, built.GetText())
}

func TestTheUsersLastMessageIsKeptBeforeTheRuntimesLaterOnes(t *testing.T) {
	s := logtest.Unattended()
	r := request(s, 8000)
	chief, err := (&source{Request: r, log: s.Log(3), skipped: map[uint64]bool{}, bodies: map[uint64]body{}}).chief(t.Context())
	require.NoError(t, err)
	require.Equal(t, "mend it", chief[0].body.head)
}
