package sim

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

var errDisk = errors.New("the folder says no")

// tree is the text of each of paths. A checkpoint's id spells its tree out, so none needs to be kept.
type tree [len(paths)]string

// Only agents write the first file, and only the user the last.
var paths = [...]string{"agents", "shared", "users"}

const agentsFile, sharedFile, usersFile = 0, 1, 2

func (t tree) id() string { return strings.Join(t[:], "|") }

func treeOf(id string) (t tree) {
	copy(t[:], strings.Split(id, "|"))
	return t
}

// fakeDisk is a host's [deps.Disk]. Locate and Patch are for the engine's callers, and so are not simulated.
type fakeDisk struct{ sim *simulation }

// use is the way of a call to the disk, and all that can go wrong there.
func (d fakeDisk) use(ctx context.Context, now *state.State, what string, act func(*folder) error) error {
	s := d.sim
	f := &s.ledger(now.GetCreated().GetId()).folder
	s.trace(now.GetCreated().GetId()+" disk", "%s", what)
	if f.holder != nil && f.holder.Err() == nil && ctx.Err() == nil {
		s.violate("%s overlaps another call to the disk of %s", what, now.GetCreated().GetId())
	}
	// The call of an actor that has been stopped is cancelled, but may not have ended yet.
	if s.await(func() bool { return f.holder == nil || ctx.Err() != nil }); ctx.Err() != nil {
		return ctx.Err()
	}
	f.holder = ctx
	defer func() { f.holder = nil }()
	s.yield()
	if what != "Free" && s.strikes(diskIsSlow) {
		f.stuck = true
		s.await(func() bool { return !f.stuck || ctx.Err() != nil })
		f.stuck = false
	}
	switch {
	case s.host.dead, s.strikes(diskFails):
		return errDisk
	case s.strikes(calleePanics):
		panic(injected)
	case ctx.Err() != nil && s.oneIn(2):
		return ctx.Err()
	}
	err := act(f)
	s.yield()
	return err
}

func (fakeDisk) Locate(context.Context, *messages.SessionCreated, *messages.WorkspaceOptions) (*messages.Workspace, error) {
	return nil, errors.ErrUnsupported
}

func (fakeDisk) Patch(context.Context, *state.State, string, string, bool) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

func (d fakeDisk) Prepare(ctx context.Context, now *state.State, _ mail.Caller, progress func(string)) (ready *messages.WorkspaceReady, err error) {
	err = d.use(ctx, now, "Prepare", func(f *folder) error {
		if f.worktree && (!f.there || now.GetFiles().GetCwd() == "") {
			ready = &messages.WorkspaceReady{Cwd: "/worktree", Rebuilt: !f.there && now.GetFiles().GetStored() != ""}
			if !f.there {
				f.tree, f.there = treeOf(now.GetFiles().GetStored()), true
				progress("checking out")
			}
		}
		return nil
	})
	return ready, err
}

func (d fakeDisk) Checkpoint(ctx context.Context, now *state.State) (id string, err error) {
	err = d.use(ctx, now, "Checkpoint", func(f *folder) error { id = f.tree.id(); return nil })
	return id, err
}

func (d fakeDisk) Export(ctx context.Context, now *state.State, checkpoints ...string) (data []byte, err error) {
	err = d.use(ctx, now, "Export", func(f *folder) error {
		if f.worktree && !slices.Equal(checkpoints, []string{now.GetFiles().GetStored()}) {
			data = []byte(strings.Join(checkpoints, " "))
		}
		return nil
	})
	return data, err
}

func (d fakeDisk) Changes(ctx context.Context, now *state.State, from, to string) (*messages.FileChanges, error) {
	changes := &messages.FileChanges{}
	for i, path := range paths {
		if treeOf(from)[i] != treeOf(to)[i] {
			changes.Changes = append(changes.Changes, &messages.FileChange{Path: path, Kind: "modified"})
		}
	}
	return changes, d.use(ctx, now, "Changes", func(*folder) error { return nil })
}

func (d fakeDisk) Plan(ctx context.Context, now *state.State, turns []mail.Turn, from string) (*mail.Plan, error) {
	plan, to := &mail.Plan{}, treeOf(from)
	for i, path := range paths {
		edited := false
		for _, turn := range slices.Backward(turns) {
			if before, after := treeOf(turn.Before)[i], treeOf(turn.After)[i]; before != after {
				to[i], edited = before, edited || to[i] != after
			}
		}
		if to[i] != treeOf(from)[i] {
			if plan.Paths = append(plan.Paths, path); edited {
				plan.Edited = append(plan.Edited, path)
			}
		}
	}
	plan.To = to.id()
	return plan, d.use(ctx, now, "Plan", func(*folder) error { return nil })
}

// Apply changes one file at a time, so a fault can leave it half done.
func (d fakeDisk) Apply(ctx context.Context, now *state.State, from, to string) (left []string, err error) {
	l := d.sim.ledger(now.GetCreated().GetId())
	for i := 0; i < len(paths) && err == nil; i++ {
		err = d.use(ctx, now, "Apply", func(f *folder) error {
			switch was, want := treeOf(from)[i], treeOf(to)[i]; {
			case was == want, f.tree[i] == want:
			case f.tree[i] == was:
				l.checkUndo(i)
				f.tree[i] = want
			default:
				left = append(left, paths[i])
			}
			if i == len(paths)-1 {
				l.filesAreBack()
			}
			return nil
		})
	}
	return left, err
}

func (d fakeDisk) Free(ctx context.Context, now *state.State) (*messages.DeleteSessionResponse, error) {
	return &messages.DeleteSessionResponse{}, d.use(ctx, now, "Free", func(f *folder) error {
		f.freed = true
		f.lose()
		return nil
	})
}
