package handoff

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/messages"
)

func changed(kind, path string) *messages.FileChanges {
	return &messages.FileChanges{Changes: []*messages.FileChange{{Path: path, Kind: kind}}}
}

func listLater(s *logtest.Session, run uint64, files *messages.FileChanges) {
	s.Add(&messages.Event{Payload: &messages.Event_CheckpointTaken{CheckpointTaken: &messages.CheckpointTaken{Id: "c", AfterRun: run, Files: files}}})
}

func TestTheChangedFilesAreThoseThatCheckpointsFoundAndThoseThatOnlyCallsName(t *testing.T) {
	s := logtest.New()
	s.Ask("edit")
	s.Work(`{"sessionUpdate":"tool_call","toolCallId":"1","kind":"edit","status":"completed","locations":[{"path":"/w/src/a.go"},{"path":"/w/.env"}]}`)
	s.Complete()
	s.Events[s.Seq()-1].GetRunEnded().Files = changed("modified", "src/a.go")
	stopped := s.Ask("remove")
	s.Complete()
	listLater(s, stopped, changed("deleted", "old.txt"))
	rewound := s.Ask("add")
	s.Complete()
	s.Rewind(rewound)
	listLater(s, rewound, changed("added", "rewound.txt"))

	text := build(t, s.Log(3).Without(s.State().GetRewinds()), request(s, 64_000)).GetText()

	require.Contains(t, text, filesFrame.open+"old.txt (deleted)\nsrc/a.go\n/w/.env"+filesFrame.close)
}

func TestRewoundEventsAreNotEvenRead(t *testing.T) {
	s := logtest.New()
	s.Turn("kept", "yes")
	run := s.Ask("undone")
	for range 10_000 {
		s.Say("more")
	}
	s.Complete()
	s.Rewind(run)
	s.Turn("after", "again")

	var events int
	built := build(t, counted(s.Log(1000), &events).Without(s.State().GetRewinds()), request(s, 64_000))

	require.EqualValues(t, 4, built.GetItems())
	require.Zero(t, built.GetOmitted())
	require.Less(t, events, 100)
}
