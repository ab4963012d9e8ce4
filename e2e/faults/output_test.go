//go:build e2e && linux

package faults

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

// growth has sessions each send one line at once, with no subscriber, and returns by how many MiB the server's peak rises.
func growth(t *testing.T, limits string, sessions, lineMiB int) int {
	t.Parallel()
	w := newWorld(t, "[limits]\n"+limits)
	w.Serve(t)
	for i := range sessions {
		w.create(fmt.Sprint("s", i))
		w.Run(t, "prompt", fmt.Sprint("s", i), "before")
	}
	before := w.peakMiB()
	for i := range sessions {
		_, err := w.api.Prompt(w.ctx, say(fmt.Sprint("s", i), fmt.Sprint("@line ", lineMiB)))
		require.NoError(t, err)
	}
	// To wait for the runs would read their events.
	feed, err := w.api.WatchSessions(w.ctx, &messages.WatchSessionsRequest{})
	require.NoError(t, err)
	defer func() { _ = feed.Close() }()
	for ended := map[string]bool{}; len(ended) < sessions; {
		require.True(t, feed.Receive(), feed.Err())
		for _, change := range feed.Msg().GetChanges() {
			if session := change.GetSession(); len(session.GetRuns()) == 0 {
				require.Equal(t, messages.SessionState_SESSION_STATE_READY, session.GetState())
				ended[session.GetId()] = true
			}
		}
	}
	t.Logf("the server's peak rose from %d MiB to %d MiB", before, w.peakMiB())
	return w.peakMiB() - before
}

func TestALineCostsAtMostThreeTimesItsSize(t *testing.T) {
	require.LessOrEqual(t, growth(t, "", 1, 32), 3*32)
}

func TestLongLinesOfManyAgentsShareOneBudget(t *testing.T) {
	// Go's collector lets the heap grow to twice what is in use.
	require.LessOrEqual(t, growth(t, `output_bytes = "36 MiB"`, 8, 12), 2*36)
}
