package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

var errUnsteady = errors.New("kept changing while it was read; stop what writes it, or list it in .gitignore")

// Checkpoint keeps the folder's files as they are now, and a worktree's commits. It first brings
// a confined agent's commits to the branch. Past a limit it returns a [*LimitError], and reads no file.
func (w Workspace) Checkpoint(ctx context.Context) (Checkpoint, error) {
	o, err := w.open(ctx)
	if err != nil {
		return "", err
	}
	defer o.close()
	return o.checkpoint(ctx)
}

func (o *opened) checkpoint(ctx context.Context) (id Checkpoint, err error) {
	var head string
	if o.checkout != nil {
		if err := o.checkout.loan().settle(ctx); err != nil {
			return "", err
		}
		if head, err = o.checkout.head(ctx); err != nil {
			return "", err
		}
		if err := o.checkout.history().keep(ctx, head); err != nil {
			return "", err
		}
	}
	root, err := os.OpenRoot(o.Folder)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	for range 3 {
		if id, err = o.snapshot(ctx, root, head); !errors.Is(err, errUnsteady) {
			break
		}
	}
	return id, err
}

func (o *opened) snapshot(ctx context.Context, root *os.Root, head string) (Checkpoint, error) {
	began := time.Now()
	loaded := make(chan index, 1)
	go func() { loaded <- loadIndex(o.store.dir) }()
	l, err := o.list(ctx, root)
	last := <-loaded
	if err != nil {
		return "", err
	}
	files, err := o.stat(ctx, l.kept)
	if err != nil {
		return "", err
	}
	changed, gone := last.compare(files)
	next := index{head: head, ignored: joinNUL(l.ignored)}
	if last.checkpoint != "" && len(changed)+len(gone) == 0 && last.head == head && last.ignored == next.ignored {
		return last.checkpoint, nil
	}
	next.checkpoint, err = o.store.derive(ctx, last.checkpoint, func(e editor) error {
		e.setHead(head)
		for _, path := range gone {
			e.remove(path)
		}
		for _, file := range changed {
			if err := copyIn(e, root, file); errors.Is(err, io.EOF) {
				return fmt.Errorf("%q %w", file.Path, errUnsteady)
			} else if err != nil {
				return err
			}
		}
		return e.inline("100644", ignoredEntry, int64(len(next.ignored)), strings.NewReader(next.ignored))
	})
	if err != nil {
		return "", err
	}
	return next.checkpoint, saveIndex(o.store.dir, next, files, began)
}

// stat stamps the files, and holds them to the limits.
func (o *opened) stat(ctx context.Context, paths []string) ([]indexed, error) {
	if int64(len(paths)) > o.Limits.Files {
		return nil, &LimitError{o.Limits.Files, "files"}
	}
	files := make([]indexed, len(paths))
	for i, path := range paths {
		files[i].Path = path
	}
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for some := range slices.Chunk(files, 2000) {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return statAll(o.Folder, some)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var bytes int64
	for i := range files {
		if bytes += files[i].Size; bytes > o.Limits.Bytes {
			return nil, &LimitError{o.Limits.Bytes, "bytes"}
		}
	}
	return files, nil
}

// copyIn returns io.EOF if the file has shrunk since it was stamped.
func copyIn(e editor, root *os.Root, file *indexed) error {
	var err error
	if file.Link {
		var target string
		if target, err = root.Readlink(file.Path); err == nil {
			return e.write(file.Path, version{link: true}, int64(len(target)), strings.NewReader(target))
		}
	} else {
		var content *os.File
		if content, _, err = openRegular(root, file.Path); err == nil {
			defer func() { _ = content.Close() }()
			return e.write(file.Path, version{perm: file.Perm}, file.Size, content)
		}
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("a file cannot be read; allow that, or list it in .gitignore: %w", err)
	}
	file.Exists = false
	e.remove(file.Path)
	return nil
}
