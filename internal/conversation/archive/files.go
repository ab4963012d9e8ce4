package archive

import (
	"context"

	"google.golang.org/protobuf/proto"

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
type rewinds struct {
	// named has the runs that a rewind names, and to has the way back for each that has started.
	named map[uint64]bool
	to    map[uint64]*messages.Rewound
	// proven has what is stored in place of each rewind, by its number.
	proven map[uint64]*messages.Rewound
}

// concerns reports whether note must see the state just before an event.
func (r rewinds) concerns(e *messages.Event) bool {
	return r.named[e.GetRun()] && e.GetRunStarted() != nil || e.GetRewound() != nil
}

func (r rewinds) note(before *state.State, e *messages.Event) (err error) {
	claimed := e.GetRewound()
	if claimed == nil {
		r.to[e.GetRun()], err = before.RewindTo(e.GetRun())
		return err
	}
	run := claimed.GetRewind().GetRun()
	rewound := proto.CloneOf(r.to[run])
	if rewound == nil || state.TakenBack(before.GetRewinds(), &messages.Event{Seq: rewound.GetRewind().GetFirstSeq(), Run: run}) {
		return damaged("event %d rewinds the run %d, which has not started or is rewound already", e.GetSeq(), run)
	}
	rewound.Rewind.Seq, rewound.FromCheckpoint, rewound.ToCheckpoint = e.GetSeq(), claimed.GetFromCheckpoint(), claimed.GetToCheckpoint()
	e.Payload, r.proven[e.GetSeq()] = &messages.Event_Rewound{Rewound: rewound}, rewound
	return nil
}
