// Package workspace keeps a session's files with the git program: a worktree of its own,
// checkpoints, their differences, and the way back to one.
//
// Every call blocks, ends soon after its context does, and may be repeated after a crash.
package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"
)

// Workspace says where one session's files are. It holds no state: all of that is on disk.
type Workspace struct {
	// Folder is the absolute path of the files. For a worktree it is the top, not the working folder.
	Folder string
	// Dir is the absolute path of all that is kept about them. Removing it frees every checkpoint.
	Dir string
	// Worktree is nil if the folder is the user's own.
	Worktree *Worktree
	// Skip lists absolute paths that count as ignored, such as the runtime's home. Dir always does.
	Skip   []string
	Limits Limits
}

// Checkpoint names the state of a folder. Equal states have equal names, on any machine.
type Checkpoint string

// Turn is the checkpoints around one turn.
type Turn struct{ Before, After Checkpoint }

// Limits bounds what is kept. Ignored files do not count.
type Limits struct {
	// Files in one checkpoint. The default is 1,000,000.
	Files int64
	// Bytes in one checkpoint. The default is 2 GiB.
	Bytes int64
	// BlobBytes in one result of [Workspace.Export]. The default is 32 MiB.
	BlobBytes int64
}

func (l Limits) orDefaults() Limits {
	return Limits{Files: cmp.Or(l.Files, 1_000_000), Bytes: cmp.Or(l.Bytes, 2<<30), BlobBytes: cmp.Or(l.BlobBytes, 32<<20)}
}

// LimitError says that nothing was kept, because there is too much.
type LimitError struct {
	Limit int64
	// Unit is "files", "bytes", "bytes of changes" or "seconds of listing".
	Unit string
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("the folder is past the limit of %s %s; list what need not be kept in .gitignore, or work in a smaller folder",
		humanize.Comma(e.Limit), e.Unit)
}

// opened is a workspace that no other call is using.
type opened struct {
	Workspace
	store store
	// checkout is nil without a worktree.
	checkout *checkout
	close    func()
}

// lock takes a lock that the system frees if we are killed, so whatever is half-made in Dir is stale.
func (w Workspace) lock(ctx context.Context) (*opened, error) {
	if !filepath.IsAbs(w.Folder) || !filepath.IsAbs(w.Dir) {
		return nil, fmt.Errorf("a workspace needs absolute paths, not %q and %q", w.Folder, w.Dir)
	}
	if err := os.MkdirAll(w.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(w.Dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	w.Limits = w.Limits.orDefaults()
	o := &opened{Workspace: w, close: func() { _ = lock.Close() }}
	var err error
	if o.store, err = openStore(filepath.Join(w.Dir, "checkpoints"), w.Limits); err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}

// open also finds the worktree, if there should be one.
func (w Workspace) open(ctx context.Context) (*opened, error) {
	o, err := w.lock(ctx)
	if err != nil || w.Worktree == nil {
		return o, err
	}
	if o.checkout, err = w.findCheckout(); err != nil {
		o.close()
		return nil, err
	}
	return o, nil
}
