package state

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// KeepsFiles reports whether the session takes checkpoints.
func (s *State) KeepsFiles() bool { return s.GetCreated().GetWorkspace().GetCheckpoints() }

// Cwd returns the agent's working folder.
func (s *State) Cwd() string { return cmp.Or(s.GetFiles().GetCwd(), s.GetCreated().GetCwd()) }

// Rewinding reports whether a rewind is stored, and its files may not be back yet.
func (s *State) Rewinding() bool { return s.GetFiles().GetRewindTo() != "" }

// Unbuilt reports whether the session has a worktree that no machine has made yet.
func (s *State) Unbuilt() bool {
	return s.GetCreated().GetWorkspace().GetWorktree() != nil && s.GetFiles().GetCwd() == ""
}

// filesOwed reports whether a turn's checkpoint or a rewind is to be finished. An import's wait until its worktree is needed.
func (s *State) filesOwed() bool {
	return (s.GetFiles().GetOpenRun() != 0 || s.Rewinding()) && !s.Unbuilt()
}

// Behind reports whether the log lacks the newest state of a worktree.
func (f *Files) Behind() bool { return f.GetMissed() || f.GetStored() != f.GetLast() }

// TakenBack reports whether one of the rewinds has taken an event back.
func TakenBack(rewinds []*messages.Rewind, e *messages.Event) bool {
	return slices.ContainsFunc(rewinds, func(r *messages.Rewind) bool {
		return e.GetSeq() < r.GetSeq() && (e.GetSeq() >= r.GetFirstSeq() || e.GetRun() >= r.GetRun())
	})
}

// RewindTo returns the event that brings a session back to this state, which it had just before a run started.
func (s *State) RewindTo(run uint64) (*messages.Rewound, error) {
	position, err := proto.Marshal(s.GetTranscript())
	rewound := &messages.Rewound{
		Rewind: &messages.Rewind{Run: run, FirstSeq: s.GetSeq() + 1}, Agent: s.GetAgent(), Fallbacks: s.GetFallbacks(), LastRun: s.GetLastRun(),
		Position: position, Profiles: map[string]string{}, Snapshots: map[string]*messages.Snapshot{},
	}
	for name, agent := range s.GetAgents() {
		if rewound.Profiles[name] = agent.GetProfile(); agent.GetSnapshot() != nil {
			rewound.Snapshots[name] = agent.GetSnapshot()
		}
	}
	return rewound, err
}

func (s *State) files() *Files {
	if s.Files == nil {
		s.Files = &Files{}
	}
	return s.Files
}

func (f *Files) checkpoint(taken *messages.CheckpointTaken) {
	f.First, f.Last = cmp.Or(f.First, taken.GetId()), cmp.Or(taken.GetId(), f.Last)
	if f.OpenRun != 0 {
		f.Closed = taken.GetId()
	}
	if taken.GetBeforeRun() != f.OpenRun {
		f.RunBase = taken.GetId()
	}
	f.OpenRun, f.Missed = taken.GetBeforeRun(), taken.GetId() == ""
	f.RewindFrom, f.RewindTo = "", ""
}

func (f *Files) ready(ready *messages.WorkspaceReady) {
	// A fork or an import has had no folder yet, so its agent is told only if work is missing.
	if ready.GetRebuilt() && (f.Cwd != "" || f.Behind()) {
		f.Moved, f.TurnLost = true, f.TurnLost || f.OpenRun != 0 || f.Behind()
	}
	f.Cwd, f.Copy = ready.GetCwd(), ready.GetCopy()
}

// rewind drops every native session, since each may remember what is taken back.
func (s *State) rewind(rewound *messages.Rewound) {
	s.Transcript = &Transcript{}
	if err := proto.Unmarshal(rewound.GetPosition(), s.Transcript); err != nil || s.Agents[rewound.GetAgent()] == nil {
		panic("the rewind names no state that the session has had")
	}
	if s.Transcript.GetFirst() == nil {
		// The title came from the message that is taken back.
		s.Transcript.Title = ""
	}
	s.Agent, s.Fallbacks, s.LastRun = rewound.GetAgent(), rewound.GetFallbacks(), rewound.GetLastRun()
	s.Home, s.LastStatus = nil, 0
	for name, agent := range s.Agents {
		agent.retire()
		agent.setSnapshot(rewound.GetSnapshots()[name])
		agent.Profile, agent.Original, agent.Limited = rewound.GetProfiles()[name], nil, false
	}
	covered := func(r *messages.Rewind) bool { return r.GetFirstSeq() >= rewound.GetRewind().GetFirstSeq() }
	s.Rewinds = append(slices.DeleteFunc(s.Rewinds, covered), rewound.GetRewind())
	if rewound.GetToCheckpoint() != "" {
		s.files().RewindFrom, s.files().RewindTo = rewound.GetFromCheckpoint(), rewound.GetToCheckpoint()
	}
}
