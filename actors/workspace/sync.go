package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// synchronise first finishes whatever the log has as an intent: the worktree, and a rewind.
// So a crash at any point is mended by the next one.
func synchronise(ctx context.Context, disk deps.Disk, request *mail.Sync, progress func(string)) *mail.Synced {
	now, result := request.State, &mail.Synced{}
	var err error
	result.Ready, err = disk.Prepare(ctx, now, request.Caller, progress)
	if err == nil && now.Rewinding() {
		result.Left, err = disk.Apply(ctx, now, now.GetFiles().GetRewindFrom(), now.GetFiles().GetRewindTo())
		if result.RewindLost = errors.Is(err, deps.ErrNoCheckpoint); result.RewindLost {
			// No later try would find it either.
			err = nil
		} else if err != nil {
			err = fmt.Errorf("%s: %w\nmend that, and the next prompt finishes the rewind first", mail.HalfRewound, err)
		}
	}
	if err == nil {
		err = checkpoint(ctx, disk, request, result)
	}
	if err != nil {
		return &mail.Synced{Ready: result.Ready, Failure: fault.From(err, fault.Workspace)}
	}
	return result
}

// checkpoint fails only if it is cancelled, or a rewind needs it. Work can go on without one, as long as the user is told.
func checkpoint(ctx context.Context, disk deps.Disk, request *mail.Sync, result *mail.Synced) error {
	now, files := request.State, request.State.GetFiles()
	id, err := disk.Checkpoint(ctx, now)
	result.Taken = &messages.CheckpointTaken{Id: id, AfterRun: files.GetOpenRun()}
	if err == nil && files.GetOpenRun() != 0 && files.GetRunBase() != "" {
		result.Taken.Files, err = disk.Changes(ctx, now, files.GetRunBase(), id)
	}
	if err != nil && request.Undo == nil {
		result.Taken.Id, result.Taken.Problem = "", fault.From(err, fault.Workspace).GetMessage()
		return ctx.Err()
	}
	needed := []string{id}
	if err == nil && request.Undo != nil {
		turns := slices.Clone(request.Undo)
		// The last turn may have been closed since the turns were read. What was edited after that is not its work.
		switch last := &turns[len(turns)-1]; {
		case last.After != "":
		case files.GetOpenRun() != 0:
			last.After = id
		case files.GetClosed() == "":
			return errors.New("the last run has no checkpoint, so its files cannot be taken back; rewind the conversation alone, by keeping the files (--keep-files)")
		default:
			last.After = files.GetClosed()
		}
		if result.Plan, err = disk.Plan(ctx, now, turns, id); err == nil {
			needed = []string{result.Plan.To, id}
		}
	}
	if err != nil {
		return err
	}
	switch data, err := disk.Export(ctx, now, needed...); {
	case err != nil:
		result.Unstored = fault.From(err, fault.Workspace).GetMessage()
	case data != nil || now.GetCreated().GetWorkspace().GetWorktree() != nil && id != files.GetStored():
		result.Stored = &messages.FilesStored{Checkpoint: id, Data: data}
	}
	return ctx.Err()
}
