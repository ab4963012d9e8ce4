package disk

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/internal/workspace"
	"github.com/agentruntime/agentruntime/messages"
)

// Free implements [deps.Disk].
func (d *Disk) Free(ctx context.Context, now *state.State) (*messages.DeleteSessionResponse, error) {
	w, err := d.Of(now)
	response := &messages.DeleteSessionResponse{}
	switch {
	case w.Worktree == nil && d.Root == "":
		// A machine with no folder for checkpoints has none to free.
		return response, nil
	case err != nil:
	case w.Worktree == nil:
	case !now.GetEstablished():
		err = w.Discard(ctx)
	default:
		response, err = d.finish(ctx, w, now)
	}
	if err != nil {
		return nil, err
	}
	return response, w.Free()
}

// finish brings the session's newest files to its branch, if this machine can.
func (d *Disk) finish(ctx context.Context, w workspace.Workspace, now *state.State) (*messages.DeleteSessionResponse, error) {
	response := &messages.DeleteSessionResponse{}
	if kept, err := w.KeepOrphan(); kept != "" || err != nil {
		response.Moved = []string{asText(kept)}
		return response, err
	}
	if !isCurrent(w, now) && !w.Finishing() {
		saved, err := d.build(ctx, w, now, nil)
		switch neverBuilt := now.GetFiles().GetCwd() == ""; {
		case err == nil:
		case ctx.Err() != nil || errors.Is(err, workspace.ErrNoGit):
			return nil, err
		case errors.Is(err, workspace.ErrNoBase):
			// A fetch would save the stored changes. Without the repository, nothing would.
			if _, missing := os.Stat(w.Worktree.Repository); missing == nil && !neverBuilt && now.GetFiles().GetStored() != now.GetFiles().GetFirst() {
				return nil, err
			}
			return response, nil
		case neverBuilt:
			// It is an import whose changes are of no use here. Its file has all that it had.
			return response, w.Discard(ctx)
		default:
			return nil, err
		}
		if saved != "" {
			response.Moved = []string{asText(saved)}
		}
	}
	if files := now.GetFiles(); now.Rewinding() && w.Exists() {
		if _, err := d.Apply(ctx, now, files.GetRewindFrom(), files.GetRewindTo()); err != nil && !errors.Is(err, deps.ErrNoCheckpoint) {
			return nil, err
		}
	}
	done, err := w.Finish(ctx, fmt.Sprintf("Keep what the session %q left uncommitted", now.GetCreated().GetName()))
	response.Branch, response.Ignored, response.Moved = done.Branch, allAsText(done.Ignored), append(response.Moved, allAsText(done.Moved)...)
	return response, err
}
