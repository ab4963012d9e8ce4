package workspace

import (
	"bufio"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// Apply carries out a plan, given its From and To. After a failure or a crash, call it again until it succeeds.
// It overwrites only what From holds. A path that was edited after From keeps that edit, and is returned.
func (w Workspace) Apply(ctx context.Context, from, to Checkpoint) (left []string, err error) {
	o, err := w.open(ctx)
	if err != nil {
		return nil, err
	}
	defer o.close()
	return o.apply(ctx, from, to)
}

func (o *opened) apply(ctx context.Context, from, to Checkpoint) ([]string, error) {
	c, err := o.store.contents(ctx, from)
	if err != nil {
		return nil, err
	}
	oldHead := c.head()
	was, err := c.moveTo(ctx, to)
	if err != nil {
		return nil, err
	}
	paths := slices.Sorted(maps.Keys(was))
	if i := slices.IndexFunc(paths, func(path string) bool { return !writable(path) }); i >= 0 {
		return nil, fmt.Errorf("the checkpoint has the path %q, which leads out of the folder or into .git; nothing was changed", paths[i])
	}
	if o.checkout != nil {
		if err := o.checkout.history().restore(ctx, oldHead, c.head()); err != nil {
			return nil, err
		}
	}
	root, err := os.OpenRoot(o.Folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	a := applier{root: root, was: was, to: c}
	if err := a.run(ctx, o.store, paths); err != nil {
		return nil, err
	}
	if o.checkout != nil {
		err = o.checkout.goBack(ctx, oldHead, c.head(), paths)
	}
	slices.Sort(a.left)
	return a.left, err
}

type applier struct {
	root *os.Root
	was  map[string]version
	to   *contents
	left []string
}

// run removes before it writes, since a file may take a folder's place or a folder a file's.
func (a *applier) run(ctx context.Context, s store, paths []string) error {
	var writes []string
	var blobs strings.Builder
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		if v := a.to.version(path); v.exists() {
			writes = append(writes, path)
			fmt.Fprintln(&blobs, v.blob)
		} else if err := a.remove(path); err != nil {
			return err
		}
	}
	if len(writes) == 0 {
		return nil
	}
	return pipe(func(w io.Writer) error {
		return s.given(blobs.String()).stream(ctx, w, "cat-file", "--batch=%(objecttype) %(objectsize)", "--buffer")
	}, func(r io.Reader) error {
		contents, room := bufio.NewReader(r), s.limits.Bytes
		for _, path := range writes {
			var size int64
			if _, err := fmt.Fscanf(contents, "blob %d\n", &size); err != nil {
				return fmt.Errorf("the checkpoint lacks the content of %q: %w", path, err)
			}
			if room -= size; room < 0 {
				return &LimitError{s.limits.Bytes, "bytes"}
			}
			content := &exactly{io.LimitedReader{R: contents, N: size}}
			if err := a.write(path, content); err != nil {
				return err
			}
			if _, err := contents.Discard(int(content.N) + len("\n")); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		_, err := io.Copy(io.Discard, contents)
		return err
	})
}

// exactly fails if its reader ends early, so that part of a file is never taken for all of it.
type exactly struct{ io.LimitedReader }

func (e *exactly) Read(data []byte) (int, error) {
	n, err := e.LimitedReader.Read(data)
	if errors.Is(err, io.EOF) && e.N > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (a *applier) remove(path string) error {
	found, err := onDisk(a.root, path)
	switch {
	case err != nil:
		return err
	case found == a.was[path]:
		if err := a.root.Remove(path); err != nil {
			return err
		}
	case found.exists():
		a.left = append(a.left, path)
		return nil
	}
	for _, parent := range slices.Backward(slices.Collect(parents(path))) {
		if at, info, _ := look(a.root, parent); at == parent && info != nil && info.IsDir() && a.root.Remove(parent) != nil {
			break // It is not empty.
		}
	}
	return nil
}

func (a *applier) write(path string, content io.Reader) error {
	want := a.to.version(path)
	found, err := onDisk(a.root, path)
	if err != nil || found == want {
		return err
	}
	if !found.exists() || found != a.was[path] {
		obstacles, err := inTheWay(a.root, path)
		if err != nil {
			return err
		}
		if len(obstacles) > 0 {
			a.left = append(a.left, path)
			return nil
		}
		// At most empty folders are here.
		if err := a.root.RemoveAll(path); err != nil {
			return err
		}
	}
	if !want.link {
		return replace(a.root, path, want.perm, content)
	}
	target, err := io.ReadAll(io.LimitReader(content, 64<<10))
	if err != nil {
		return err
	}
	return replaceWithLink(a.root, path, string(target))
}

// onDisk returns the version of the file or link at a path, if there is one.
func onDisk(root *os.Root, path string) (version, error) {
	at, info, err := look(root, path)
	if err != nil || at != path || !isFile(info) {
		return version{}, err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := root.Readlink(path)
		id, _ := blobID(int64(len(target)), strings.NewReader(target))
		return version{blob: id, link: true}, err
	}
	file, info, err := openRegular(root, path)
	if err != nil {
		return version{}, err
	}
	defer func() { _ = file.Close() }()
	id, err := blobID(info.Size(), file)
	return version{blob: id, perm: info.Mode().Perm()}, err
}

func blobID(size int64, content io.Reader) (string, error) {
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", size)
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
