package transcript_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
)

func TestWhatARunDoesByItselfIsNoticesInHistory(t *testing.T) {
	s := logtest.Unattended()
	for _, size := range []uint32{1, 100} {
		require.Equal(t, []string{
			"USER mend it",
			"TOOL Read (completed)",
			"NOTICE delegated to helper (child c1): look",
			"NOTICE permission denied: Wipe (for the child helper)",
			"NOTICE question (for the child helper): Which colour?",
			"NOTICE the user answered (for the child helper): Which colour?",
			"AGENT done",
			"NOTICE child c1 completed",
			"NOTICE check failed with exit status 2: make test",
			"NOTICE waiting until 1970-01-01T01:00:00Z: no quota",
			"NOTICE note to the agent: how the check failed",
			"AGENT mended",
		}, history(t, s.Log(3), size))
	}
}

func TestAnAgentReadsTheRuntimesMessagesAsSuchAndNoChildsRequests(t *testing.T) {
	var read []string
	for reader := transcript.NewReader(logtest.Unattended().Log(3), transcript.After(0)); ; {
		item, err := reader.Next(t.Context())
		require.NoError(t, err)
		if item == nil {
			break
		}
		read = append(read, show(item.GetKind(), item.GetText()))
	}
	require.Equal(t, []string{
		"USER mend it", "TOOL Read (completed)", "AGENT done",
		"NOTICE a message from the runtime, and not from the user:\noutput: FAIL </handoff:runtime>", "AGENT mended",
	}, read)
}
