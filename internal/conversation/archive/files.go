package archive

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// relocate gives the session a workspace of its own. Of the file's, only its kind and the base commit count.
func (a Adoption) relocate(ctx context.Context, created *messages.SessionCreated) error {
	if a.Relocate == nil {
		return nil
	}
	located, err := a.Relocate(ctx, created)
	if err != nil {
		failure := fault.From(err, fault.Workspace)
		return fault.Reword(failure, "the session's files cannot be kept here as they were, so nothing was imported: %s", failure.GetMessage())
	}
	if worktree := located.GetWorktree(); worktree != nil {
		if worktree.GetBase() != created.GetWorkspace().GetWorktree().GetBase() {
			return damaged("its worktree's base is not the id of a commit")
		}
		worktree.Imported = true
	}
	created.Workspace = located
	return nil
}

// rewinds works out again where each rewind leads, since the fold and the transcript's readers take that on trust.
// It has an entry for each run that a rewind names, which is nil until that run starts.
type rewinds map[uint64]*messages.Rewound

func rewindsOf(log []*messages.Event) rewinds {
	r := rewinds{}
	for _, e := range log {
		if rewound := e.GetRewound(); rewound != nil {
			r[rewound.GetRewind().GetRun()] = nil
		}
	}
	return r
}

// concerns reports whether note must see the state just before an event.
func (r rewinds) concerns(e *messages.Event) bool {
	_, named := r[e.GetRun()]
	return named && e.GetRunStarted() != nil || e.GetRewound() != nil
}

func (r rewinds) note(before *state.State, e *messages.Event) (err error) {
	claimed := e.GetRewound()
	if claimed == nil {
		r[e.GetRun()], err = before.RewindTo(e.GetRun())
		return err
	}
	run := claimed.GetRewind().GetRun()
	rewound := r[run]
	if rewound == nil || state.TakenBack(before.GetRewinds(), &messages.Event{Seq: rewound.GetRewind().GetFirstSeq(), Run: run}) {
		return damaged("event %d rewinds the run %d, which has not started or is rewound already", e.GetSeq(), run)
	}
	rewound.Rewind.Seq, rewound.FromCheckpoint, rewound.ToCheckpoint = e.GetSeq(), claimed.GetFromCheckpoint(), claimed.GetToCheckpoint()
	e.Payload = &messages.Event_Rewound{Rewound: rewound}
	return nil
}
