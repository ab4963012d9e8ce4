//go:build e2e && linux

package faults

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

func TestALineCostsAtMostThreeTimesItsSize(t *testing.T) {
	const lineMiB = 32
	t.Parallel()
	w := serving(t)
	w.prompt("before")
	before := w.peakMiB()

	_, err := w.api.Prompt(w.ctx, say("s", fmt.Sprint("@line ", lineMiB)))
	require.NoError(t, err)
	// To wait for the run would read its events, which is a subscriber's cost.
	feed, err := w.api.WatchSessions(w.ctx, &messages.WatchSessionsRequest{})
	require.NoError(t, err)
	defer func() { _ = feed.Close() }()
	for ready := false; !ready; {
		require.True(t, feed.Receive(), feed.Err())
		for _, change := range feed.Msg().GetChanges() {
			require.NotEqual(t, messages.SessionState_SESSION_STATE_FAILED, change.GetSession().GetState())
			ready = change.GetSession().GetState() == messages.SessionState_SESSION_STATE_READY
		}
	}

	t.Logf("the server's peak rose from %d MiB to %d MiB", before, w.peakMiB())
	require.LessOrEqual(t, w.peakMiB()-before, 3*lineMiB)
}
