//go:build e2e && linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

const openCall = `{"sessionUpdate":"tool_call","toolCallId":"1","status":"in_progress",`

// lineKinds are updates with a long text in place of the ellipsis.
var lineKinds = map[string]struct {
	update, newline string
	// followed is for the kinds whose cost does not depend on how soon a follower has read them.
	followed bool
}{
	"plain":   {`{"sessionUpdate":"tool_call","toolCallId":"1","status":"completed","rawOutput":"…"}`, "", true},
	"output":  {openCall + `"rawOutput":"…"}`, `\n`, true},
	"content": {openCall + `"content":[{"type":"content","content":{"type":"text","text":"…"}}]}`, `\n`, false},
	"input":   {openCall + `"rawInput":{"data":"…"}}`, `\n`, false},
	"text":    {`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"…"}}`, `\n`, false},
}

func TestALineCostsAtMostThreeTimesItsSize(t *testing.T) {
	t.Parallel()
	database := pgtest.New(t)
	for kind := range lineKinds {
		t.Run("sqlite/"+kind, func(t *testing.T) {
			t.Parallel()
			measureLine(t, kind)
		})
		t.Run("postgres/"+kind, func(t *testing.T) {
			t.Parallel()
			measureLine(t, kind, "--store", database.Database(t))
		})
	}
}

func measureLine(t *testing.T, kind string, flags ...string) {
	const lineMiB = 40
	w := newWorld(t, "")
	w.Serve(t, flags...)
	w.create("s")
	w.prompt("before")
	pipe := filepath.Join(w.Root, "begin")
	require.NoError(t, unix.Mkfifo(pipe, 0o600))
	_, err := w.api.Prompt(w.ctx, say("s", fmt.Sprintf("@line %d %s %s", lineMiB, kind, pipe)))
	require.NoError(t, err)
	begin, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	require.NoError(t, err)
	// A search brings its index up to date.
	w.Run(t, "search", "line")
	before := w.peakMiB()

	if lineKinds[kind].followed {
		// This is how prompt follows its run.
		events, err := w.api.Watch(rig.Deadline(t), &messages.WatchRequest{Session: "s", Follow: true, AsStored: true})
		require.NoError(t, err)
		defer func() { _ = events.Close() }()
		require.True(t, events.Receive(), events.Err())
		require.NoError(t, begin.Close())
		for seen, ended := false, false; !ended; {
			require.True(t, events.Receive(), events.Err())
			for _, e := range events.Msg().GetEvents() {
				seen = seen || len(e.GetToolCall().GetJson()) > lineMiB<<20
				ended = ended || e.GetRunEnded() != nil && seen
			}
		}
	} else {
		require.NoError(t, begin.Close())
		// To wait for the run would read its events from the store.
		feed, err := w.api.WatchSessions(rig.Deadline(t), &messages.WatchSessionsRequest{})
		require.NoError(t, err)
		defer func() { _ = feed.Close() }()
		for over := false; !over; {
			require.True(t, feed.Receive(), feed.Err())
			for _, change := range feed.Msg().GetChanges() {
				require.NotEqual(t, messages.SessionState_SESSION_STATE_FAILED, change.GetSession().GetState())
				// A call that the turn leaves open soon shows as work.
				over = len(change.GetSession().GetRuns()) == 0
			}
		}
	}
	w.Run(t, "search", "line")

	t.Logf("the server's peak rose from %d MiB to %d MiB", before, w.peakMiB())
	require.LessOrEqual(t, w.peakMiB()-before, 3*lineMiB)
}
