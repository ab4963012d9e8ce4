//go:build e2e && linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/agentruntime/agentruntime/messages"
)

func TestALineCostsAtMostThreeTimesItsSize(t *testing.T) {
	const lineMiB = 32
	t.Parallel()
	w := serving(t)
	w.prompt("before")
	pipe := filepath.Join(w.Root, "begin")
	require.NoError(t, unix.Mkfifo(pipe, 0o600))
	_, err := w.api.Prompt(w.ctx, say("s", fmt.Sprintf("@line %d %s", lineMiB, pipe)))
	require.NoError(t, err)
	begin, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	require.NoError(t, err)
	// A search brings its index up to date, which would otherwise read the line after its commit.
	w.Run(t, "search", "line")
	before := w.peakMiB()

	require.NoError(t, begin.Close())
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
