package transcript_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/internal/core/state"
)

func TestAReaderIsAsIfRewoundRunsHadNeverBeen(t *testing.T) {
	for seed := range uint64(300) {
		c := logtest.RandomWithRewinds(seed)
		now := c.State()
		log := c.Log(1 + seed%9).Without(now.GetRewinds())
		reader := transcript.NewReader(log, transcript.After(now.GetTranscript().GetResetSeq()))
		for _, want := range c.Items {
			item, err := reader.Next(t.Context())
			require.NoError(t, err)
			require.Contains(t, item.GetText(), want.Text, "seed %d", seed)
			require.Equal(t, want.Kind, item.GetKind(), "seed %d", seed)
		}
		more, err := reader.More(t.Context())
		require.NoError(t, err)
		require.False(t, more, "seed %d", seed)

		for _, event := range c.Events {
			if state.TakenBack(now.GetRewinds(), event) {
				found, _ := log.Event(t.Context(), event.GetSeq(), nil)
				require.Nil(t, found.GetPayload(), "seed %d: event %d", seed, event.GetSeq())
			}
		}
	}
}
