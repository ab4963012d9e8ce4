package agentruntime_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// The files in testdata/format1 stand for those that users have, and must never be written again.
// Both hold one session, named format-1, which has each of the kinds of event that format 1 began with.
const format1Kinds = 32

func format1(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "format1", name))
	require.NoError(t, err)
	return data
}

func format1Events(t *testing.T) []*messages.Event {
	t.Helper()
	events, err := archive.Read(bytes.NewReader(format1(t, "session.jsonl")), archive.MaxBytes)
	require.NoError(t, err)
	kinds := map[string]bool{}
	for _, event := range events {
		fields := event.ProtoReflect()
		kinds[fields.WhichOneof(fields.Descriptor().Oneofs().ByName("payload")).JSONName()] = true
	}
	require.Len(t, kinds, format1Kinds)
	return events
}

func storedEvents(t *testing.T, rt *agentruntime.Runtime, s *agentruntime.Session) []*messages.Event {
	t.Helper()
	return slices.Concat(collect(t, rt.Watch(t.Context(), &messages.WatchRequest{Session: s.ID(), AsStored: true}))...)
}

func requireFormat1GoesOn(t *testing.T, s *agentruntime.Session) {
	t.Helper()
	require.Equal(t, chosen+" #apple #pear", replyTo(t, s, "go on"), "#quince is from before a reset")
	var texts []string
	for _, item := range collect(t, s.History(t.Context())) {
		texts = append(texts, item.GetText())
	}
	require.Subset(t, texts, []string{"remember #quince", "héllo 世界 😀 #apple", "and #pear"})
}

func TestAnExportOfFormat1AlwaysImportsWhole(t *testing.T) {
	want, rt := format1Events(t), openOn(t, t.TempDir(), testkit.NewAgent(t))

	s, err := rt.Import(t.Context(), bytes.NewReader(format1(t, "session.jsonl")), agentruntime.ImportOptions{Cwd: t.TempDir()})

	require.NoError(t, err)
	require.Equal(t, "format-1", s.Name())
	requireSameMessages(t, want[1:], storedEvents(t, rt, s)[1:len(want)])
	requireFormat1GoesOn(t, s)
}

func TestADatabaseOfFormat1AlwaysOpensWhole(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "store.db"), format1(t, "store.db"), 0o600))

	rt := openOn(t, dir, testkit.NewAgent(t))

	listed := collect(t, rt.List(t.Context(), map[string]string{"team": "infra"}))
	require.Len(t, listed, 1)
	require.Equal(t, "large", listed[0].GetConfig().GetModel())
	s, err := rt.Session(t.Context(), "format-1")
	require.NoError(t, err)
	want := format1Events(t)
	requireSameMessages(t, want, storedEvents(t, rt, s))
	require.Equal(t, "done", collect(t, s.Events(t.Context(), 40))[0].GetToolCallUpdate().GetOutput(), "an old log gets the typed view")
	keyed, err := s.Prompt(t.Context(), agentruntime.Text("and #pear"), agentruntime.Key("once"))
	require.NoError(t, err)
	require.LessOrEqual(t, keyed.ID(), uint64(len(want)), "the key gives the stored run")
	requireFormat1GoesOn(t, s)
}
