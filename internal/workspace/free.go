package workspace

import (
	"context"
	"os"
	"path/filepath"
)

// Free removes Dir, and so every checkpoint.
func (w Workspace) Free() error { return removeAll(w.Dir) }

// Discard removes a worktree in which no agent has worked, and its branch unless that was there before.
func (w Workspace) Discard(ctx context.Context) error {
	o, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer o.close()
	r, begun := w.record()
	if !begun {
		return nil
	}
	if !exists(r.Common) {
		return removeAll(w.Folder)
	}
	repo := git{dir: w.Worktree.Repository}
	if err := o.discard(ctx, repo, r); err != nil || r.Adopted {
		return err
	}
	// A rebuild or a setup command may have moved it from the base.
	return repo.run(context.WithoutCancel(ctx), "update-ref", "-d", "refs/heads/"+w.Worktree.Branch)
}

// KeepOrphan moves aside a worktree that its repository no longer knows, as its work cannot be committed.
// It returns the new place, or "" if the worktree is no orphan.
func (w Workspace) KeepOrphan() (string, error) {
	if r, _ := w.record(); r.Own == "" || exists(r.Own) || !exists(w.Folder) {
		return "", nil
	}
	return w.keptFolder(), os.Rename(w.Folder, w.keptFolder())
}

// Finishing reports whether [Workspace.Finish] has made its commit, and taken the worktree from its place.
func (w Workspace) Finishing() bool {
	return exists(filepath.Join(w.Dir, finishedName)) && !exists(w.Folder)
}
