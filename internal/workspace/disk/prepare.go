package disk

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/internal/workspace"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// marker is a file with the id of this machine's copy of the worktree. It is written once the set-up has
// ended, and the log then names the same id. Any other copy is half made, or the session has been elsewhere since.
func marker(w workspace.Workspace) string { return filepath.Join(w.Dir, "copy") }

func mark(w workspace.Workspace, text string) error {
	return writeFile(marker(w), func(file *os.File) error { _, err := file.WriteString(text); return err })
}

func isCurrent(w workspace.Workspace, now *state.State) bool {
	id, _ := os.ReadFile(marker(w))
	return len(id) > 0 && string(id) == now.GetFiles().GetCopy() && w.Exists()
}

// Prepare implements [deps.Disk].
func (d *Disk) Prepare(ctx context.Context, now *state.State, caller mail.Caller, say func(text string)) (*messages.WorkspaceReady, error) {
	w, err := d.Of(now)
	if err != nil || w.Worktree == nil {
		return nil, err
	}
	if isCurrent(w, now) {
		cwd, err := makeCwd(w, now)
		if err != nil || cwd == now.Cwd() {
			return nil, err
		}
		return &messages.WorkspaceReady{Cwd: cwd, Copy: now.GetFiles().GetCopy()}, nil
	}
	steps := startProgress(say)
	defer steps.stop()
	ready := &messages.WorkspaceReady{Copy: rand.Text(), Rebuilt: hasHistory(now)}
	// After a set-up that failed, the files stay as they are, since the user may have mended them.
	built := "built at " + now.GetFiles().GetStored()
	if id, _ := os.ReadFile(marker(w)); string(id) != built || !w.Exists() {
		saved, err := d.build(ctx, w, now, steps.checkedOut)
		if saved != "" {
			say("this machine had changes that were never stored; git apply brings them back from " + saved)
		}
		if err == nil {
			err = mark(w, built)
		}
		if err != nil {
			return nil, err
		}
	}
	steps.set("copying the files that .worktreeinclude lists")
	if err := w.Include(ctx); err != nil {
		return nil, err
	}
	if ready.Cwd, err = makeCwd(w, now); err != nil {
		return nil, err
	}
	command, err := d.Setup(ctx, now, caller, ready.Cwd)
	if command != nil && err == nil {
		steps.set("running the setup command")
		err = workspace.Setup(ctx, *command)
	}
	if err == nil {
		err = mark(w, ready.Copy)
	}
	if err != nil {
		return nil, err
	}
	return ready, nil
}

// hasHistory reports whether some machine has had the worktree, or that of a fork's or an import's source.
func hasHistory(now *state.State) bool {
	return now.GetFiles().GetCwd() != "" || now.GetFiles().GetStored() != ""
}

// build checks the worktree out, with its stored changes. If that overwrites work that the log lacks, it returns a patch's path.
func (d *Disk) build(ctx context.Context, w workspace.Workspace, now *state.State, progress workspace.Progress) (saved string, err error) {
	if err := os.MkdirAll(filepath.Dir(w.Folder), 0o700); err != nil {
		return "", err
	}
	if !hasHistory(now) {
		return "", w.Create(ctx, progress)
	}
	if _, err := os.Lstat(w.Folder); errors.Is(err, fs.ErrNotExist) {
		if err := os.RemoveAll(marker(w)); err != nil {
			return "", err
		}
	}
	stored := map[workspace.Checkpoint]bool{}
	at := workspace.Checkpoint(now.GetFiles().GetStored())
	found, err := w.Rebuild(ctx, func(yield func([]byte, error) bool) {
		if err := d.eachStored(ctx, now, func(files *messages.FilesStored) bool {
			stored[workspace.Checkpoint(files.GetCheckpoint())] = true
			return yield(files.GetData(), nil)
		}); err != nil {
			yield(nil, err)
		}
	}, at, progress)
	if _, unused := os.Stat(marker(w)); unused != nil || found == "" || stored[found] {
		return "", err
	}
	saved = fmt.Sprintf("%s-%.8s.patch", w.Folder, found)
	if err := writeFile(saved, func(file *os.File) error { return w.Patch(context.WithoutCancel(ctx), file, at, found) }); err != nil {
		return "", err
	}
	return saved, err
}

// eachStored goes through a session's stored changes, oldest first.
func (d *Disk) eachStored(ctx context.Context, now *state.State, visit func(*messages.FilesStored) bool) error {
	for after := uint64(0); after < now.GetSeq(); {
		page, err := d.Store.Read(ctx, now.GetCreated().GetId(), store.Range{After: after, Through: now.GetSeq()})
		if err != nil {
			return fault.From(err, fault.Store)
		}
		if len(page) == 0 {
			return fault.New(fault.Store, "event %d is missing", after+1)
		}
		for _, e := range page {
			if after = e.GetSeq(); e.GetFilesStored() != nil && !visit(e.GetFilesStored()) {
				return nil
			}
		}
	}
	return nil
}

// makeCwd returns the working folder, which git does not make if it holds no files. It follows no link out of the worktree.
func makeCwd(w workspace.Workspace, now *state.State) (string, error) {
	within := cmp.Or(now.GetCreated().GetWorkspace().GetWorktree().GetWithin(), ".")
	root, err := os.OpenRoot(w.Folder)
	if err != nil {
		return "", err
	}
	return filepath.Join(w.Folder, within), errors.Join(root.MkdirAll(within, 0o777), root.Close())
}

func writeFile(path string, write func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}
