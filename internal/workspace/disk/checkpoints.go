package disk

import (
	"context"
	"errors"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/internal/workspace"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// mostChanges bounds the list of a run's changed files.
	mostChanges = 1000
	// patchBytes bounds a patch, which is held in memory and sent as one message.
	patchBytes = 32 << 20
)

// Checkpoint implements [deps.Disk].
func (d *Disk) Checkpoint(ctx context.Context, now *state.State) (string, error) {
	w, err := d.Of(now)
	if err != nil {
		return "", err
	}
	id, err := w.Checkpoint(ctx)
	return string(id), err
}

// Export implements [deps.Disk].
func (d *Disk) Export(ctx context.Context, now *state.State, checkpoints ...string) ([]byte, error) {
	w, err := d.Of(now)
	if err != nil || w.Worktree == nil {
		return nil, err
	}
	ids := make([]workspace.Checkpoint, len(checkpoints))
	for i, id := range checkpoints {
		ids[i] = workspace.Checkpoint(id)
	}
	return w.Export(ctx, workspace.Checkpoint(now.GetFiles().GetStored()), ids...)
}

// Changes implements [deps.Disk].
func (d *Disk) Changes(ctx context.Context, now *state.State, from, to string) (*messages.FileChanges, error) {
	w, err := d.Of(now)
	if err != nil || from == to {
		return &messages.FileChanges{}, err
	}
	changes, err := w.Changes(ctx, workspace.Checkpoint(from), workspace.Checkpoint(to))
	listed := changes[:min(len(changes), mostChanges)]
	files := &messages.FileChanges{Omitted: uint64(len(changes) - len(listed))}
	for _, change := range listed {
		files.Changes = append(files.Changes, &messages.FileChange{Path: asText(change.Path), Kind: string(change.Kind)})
	}
	return files, err
}

// Patch implements [deps.Disk].
func (d *Disk) Patch(ctx context.Context, now *state.State, from, to string, stat bool) ([]byte, error) {
	w, err := d.Of(now)
	if err != nil {
		return nil, err
	}
	write, out := w.Patch, &patch{}
	if stat {
		write = w.Stat
	}
	if err = write(ctx, out, workspace.Checkpoint(from), workspace.Checkpoint(to)); out.tooLarge {
		return nil, fault.New(fault.Limit, "the patch is over the limit of %d MiB; ask for one run's, or for a summary (--stat)", patchBytes>>20)
	}
	return out.data, err
}

type patch struct {
	data     []byte
	tooLarge bool
}

func (p *patch) Write(data []byte) (int, error) {
	if len(p.data)+len(data) > patchBytes {
		p.tooLarge = true
		return 0, io.ErrShortWrite
	}
	p.data = append(p.data, data...)
	return len(data), nil
}

// Plan implements [deps.Disk].
func (d *Disk) Plan(ctx context.Context, now *state.State, turns []mail.Turn, from string) (*mail.Plan, error) {
	w, err := d.Of(now)
	if err != nil {
		return nil, err
	}
	undo := make([]workspace.Turn, len(turns))
	for i, turn := range turns {
		undo[i] = workspace.Turn{Before: workspace.Checkpoint(turn.Before), After: workspace.Checkpoint(turn.After)}
	}
	plan, err := w.Plan(ctx, undo, workspace.Checkpoint(from))
	return &mail.Plan{To: string(plan.To), Paths: allAsText(plan.Paths), Edited: allAsText(plan.Edited), Left: allAsText(plan.Left)}, err
}

// Apply implements [deps.Disk].
func (d *Disk) Apply(ctx context.Context, now *state.State, from, to string) ([]string, error) {
	w, err := d.Of(now)
	if err != nil {
		return nil, err
	}
	left, err := w.Apply(ctx, workspace.Checkpoint(from), workspace.Checkpoint(to))
	if errors.Is(err, workspace.ErrNoCheckpoint) {
		return nil, deps.ErrNoCheckpoint
	}
	if err == nil && w.Worktree != nil {
		// A rewind removes the folders that it empties.
		_, err = makeCwd(w, now)
	}
	return allAsText(left), err
}

// asText quotes a path that a message could not hold.
func asText(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	return strconv.Quote(path)
}

func allAsText(paths []string) (texts []string) {
	for _, path := range paths {
		texts = append(texts, asText(path))
	}
	return texts
}
