package sim

import (
	"context"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// folder is the truth about a session's files.
type folder struct {
	kept, worktree bool
	tree           tree
	// there says that the worktree is on this machine, and lost that it has once been lost or removed.
	there, lost, freed bool
	// holder is the context of the call in progress.
	holder context.Context
	// unknown says that a read of the log has failed since its claim. A delete then leaves the files alone.
	unknown bool
	// A stuck call goes on once the faults have stopped.
	stuck bool
	// before has the agents' file as each run's first prompt found it.
	before map[uint64]string
	// owed says that a rewind's files are not back yet, and want is what the agents' file must then be, if that is known.
	owed bool
	want *string
}

func (f *folder) lose() {
	if f.worktree {
		f.tree, f.there, f.lost = tree{}, false, true
	}
}

// chooseWorkspace gives a new session its folder. A fork's is its own, as if it had been given another.
func (l *ledger) chooseWorkspace(create *mail.Create) {
	s, created := l.sim, create.Created
	switch {
	case create.Adopted != nil:
		created.Workspace = pick(s, nil, &messages.Workspace{Checkpoints: true})
	case create.Source == "":
		created.Workspace = pick(s, nil, nil, &messages.Workspace{Checkpoints: true}, &messages.Workspace{Checkpoints: true, Worktree: &messages.Worktree{}})
	case len(create.Rewinds) > 0:
		l.rewound = slices.Clone(s.ledger(create.Source).rewoundBy[create.Rewinds[len(create.Rewinds)-1].GetSeq()])
	}
	l.folder = folder{kept: created.GetWorkspace() != nil, worktree: created.GetWorkspace().GetWorktree() != nil, before: map[uint64]string{}}
}

// forkAt ends a fork's files with a run, and reports whether a fork may end with that run.
func (l *ledger) forkAt(create *mail.Create, r *run) bool {
	if state.TakenBack(create.Rewinds, r.ended) || r.ended.GetSeq() > create.Through {
		return false
	}
	for _, e := range l.events[r.id:max(r.id, create.FilesThrough)] {
		if taken := e.GetCheckpointTaken(); taken.GetAfterRun() >= r.id || taken.GetBeforeRun() > r.id {
			create.FilesThrough = e.GetSeq()
			break
		}
	}
	return true
}

// loseDisks is the next host being another machine.
func (s *simulation) loseDisks() {
	if s.strikes(diskIsLost) {
		for _, l := range s.ledgers {
			l.folder.lose()
		}
	}
}

// freeDisks lets the slow calls go on, and reports whether there were any.
func (s *simulation) freeDisks() (some bool) {
	for _, l := range s.ledgers {
		some, l.folder.stuck = some || l.folder.stuck, false
	}
	return some
}

func (x *exchange) write() {
	if s := x.sim; !x.gone && !s.host.dead {
		x.ledger.folder.tree[pick(s, agentsFile, sharedFile)] = "agent" + s.newTag().String()[1:]
	}
}

func betweenTurns(l *ledger) bool { return idle(l) && l.state.GetFiles().GetOpenRun() == 0 }

// edit keeps out of turns, since no checkpoint can tell who changed a file during one.
func (s *simulation) edit(l *ledger) *call {
	if f := &l.folder; !betweenTurns(l) || !f.kept || f.worktree && !f.there {
		return nil
	}
	l.folder.tree[pick(s, sharedFile, usersFile)] = "user" + s.newTag().String()[1:]
	return &call{answered: true}
}

func (s *simulation) diff(l *ledger) *call {
	if !l.folder.kept {
		return nil
	}
	return s.call(l, mail.TakeCheckpoint{})
}

// checkFiles holds the folder to the promises when a prompt reaches an agent.
func (l *ledger) checkFiles(p *process) {
	switch f := &l.folder; {
	case f.owed:
		l.sim.violate("%s got a prompt while the files of a rewind are not back", p.name())
	case f.worktree && !f.there:
		l.sim.violate("%s got a prompt with no worktree", p.name())
	case f.kept && l.state.GetFiles().GetOpenRun() != l.current.id:
		l.sim.violate("%s got a prompt with no checkpoint before its run", p.name())
	}
	if _, known := l.folder.before[l.current.id]; !known {
		l.folder.before[l.current.id] = l.folder.tree[agentsFile]
	}
}

// checkUndo runs before a rewind changes a file.
func (l *ledger) checkUndo(file int) {
	switch f := &l.folder; {
	case !l.state.Rewinding():
		l.sim.violate("a file of %s goes back, and the log has no rewind", l.id)
	case strings.HasPrefix(f.tree[file], "user") && !f.lost && (file == usersFile || !l.forced):
		l.sim.violate("a rewind of %s overwrites the user's %s", l.id, paths[file])
	}
}

func (l *ledger) filesAreBack() {
	f := &l.folder
	if f.owed && f.want != nil && !f.lost && f.tree[agentsFile] != *f.want {
		l.sim.violate("a rewind of %s left %q in a file that had %q", l.id, f.tree[agentsFile], *f.want)
	}
	f.owed = false
	l.sim.count("path", "files go back")
}

func (l *ledger) checkFreed() {
	if f := &l.folder; f.kept && !f.freed && !f.unknown && l.state.GetEstablished() {
		l.sim.violate("%s was deleted, and its files were not freed", l.id)
	}
}
