// Package rowstest plays coding sessions into a store, to measure the room that they take.
package rowstest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// envelope is what an update has round it on the wire.
const envelope = `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"00000000-0000-0000-0000-000000000000","update":}}` + "\n"

// reply ends each task, a word at a time.
const reply = "I read the file, fixed the typo and ran the checks. One of them still fails, because it expects the old greeting. " +
	"That test is the only caller, so it is safe to change. Tell me if you want me to update it, or to keep both spellings for now."

// Play stores a session for each agent, and returns the bytes of their updates on the wire. Each does the task
// that was recorded from it several times, on some 400 lines of source code. root is the repository's folder.
// Every update has a commit of its own, which is the worst case.
func Play(t *testing.T, s store.Store, root string, tasks int) (wire int) {
	t.Helper()
	recordings, err := filepath.Glob(filepath.Join(root, "internal", "conversation", "work", "testdata", "*.jsonl"))
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	files := sources(t, root, tasks)
	logs := make([][]*messages.Event, len(recordings))
	for i, recording := range recordings {
		for _, file := range files {
			events, size := task(read(t, recording), file)
			logs[i], wire = append(logs[i], events...), wire+size
		}
	}
	for seq := 1; ; seq++ {
		var group []store.Batch
		for i, log := range logs {
			if seq > len(log) {
				continue
			}
			e := log[seq-1]
			e.Seq, e.Time, e.Run, e.Attempt = uint64(seq), timestamppb.Now(), 1, 1
			b := store.Batch{Session: filepath.Base(recordings[i]), Events: []*messages.Event{e}}
			if seq == 1 {
				b.Info = &messages.SessionInfo{Name: b.Session}
			}
			group = append(group, b)
		}
		if len(group) == 0 {
			return wire
		}
		require.Equal(t, make([]error, len(group)), s.Append(t.Context(), group))
	}
}

// task returns the updates of a recording in which the file has more before its three lines.
func task(recording, file string) (events []*messages.Event, wire int) {
	quoted, _ := json.Marshal(file)
	for line := range strings.Lines(strings.ReplaceAll(recording, "first line", string(quoted[1:len(quoted)-1])+"first line")) {
		if update := gjson.Parse(line); strings.HasPrefix(update.Get("sessionUpdate").Str, "tool_call") {
			call := &messages.ToolCall{
				Id: update.Get("toolCallId").Str, Title: update.Get("title").Str, Kind: update.Get("kind").Str, Status: update.Get("status").Str, Json: line,
			}
			events, wire = append(events, &messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}}), wire+len(envelope)+len(line)
		}
	}
	for word := range strings.SplitAfterSeq(reply, " ") {
		events = append(events, &messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: word}}})
		wire += len(envelope) + len(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""}}`) + len(word)
	}
	return events, wire
}

// sources joins files of the runtime's own into some of 16 KiB.
func sources(t *testing.T, root string, count int) (files []string) {
	t.Helper()
	const size = 16 << 10
	paths, err := filepath.Glob(filepath.Join(root, "actors", "*", "*.go"))
	require.NoError(t, err)
	var all strings.Builder
	for _, path := range paths {
		all.WriteString(read(t, path))
	}
	for i := range count {
		files = append(files, all.String()[i*size:][:size])
	}
	return files
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}
