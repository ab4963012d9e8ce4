package workspace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
)

// header is the first line of a blob. A pack of checkpoints follows it, and then one of commits, if there are any.
type header struct {
	Format    int      `json:"format"`
	Base      string   `json:"base"`
	Heads     []string `json:"heads,omitempty"`
	FileBytes int      `json:"fileBytes"`
}

const blobFormat = 1

// Export returns what another machine needs to have the checkpoints, given that it has the base commit and
// the blobs up to the checkpoint since. That is "" for the first blob. If nothing is new, the blob is nil.
// One that is too large is a [*LimitError]; give the same since again after the next turn.
func (w Workspace) Export(ctx context.Context, since Checkpoint, checkpoints ...Checkpoint) ([]byte, error) {
	o, err := w.open(ctx)
	if err != nil {
		return nil, err
	}
	defer o.close()
	c := o.checkout
	if c == nil {
		return nil, ErrNoWorktree
	}
	h := header{Format: blobFormat, Base: c.Base}
	known, knownHeads := []string{c.Base + "^{tree}"}, []string{c.Base}
	if since != "" {
		if err := o.store.require(ctx, since); err != nil {
			return nil, err
		}
		head, err := o.store.head(ctx, since)
		if err != nil {
			return nil, err
		}
		known, knownHeads = append(known, string(since), string(since)+"^{tree}"), append(knownHeads, head)
	}
	var want []string
	for _, id := range checkpoints {
		if err := o.store.require(ctx, id); err != nil {
			return nil, err
		}
		if id == since {
			continue
		}
		want = append(want, string(id))
		if head, err := o.store.head(ctx, id); err != nil {
			return nil, err
		} else if !slices.Contains(knownHeads, head) && !slices.Contains(h.Heads, head) {
			h.Heads = append(h.Heads, head)
		}
	}
	if len(want) == 0 {
		return nil, nil
	}
	out := bounded{room: o.Limits.BlobBytes}
	// The base is only read to leave its files out. Nothing in the store comes to depend on it.
	withBase := o.store.with("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quote(filepath.Join(c.Common, "objects")))
	err = pack(ctx, withBase, &out, want, known, "--thin", "--shallow", "--no-sparse")
	if h.FileBytes = len(out.data); err == nil && len(h.Heads) > 0 {
		if err = c.history().restore(ctx, slices.Concat(knownHeads, h.Heads)...); err == nil {
			err = pack(ctx, c.git, &out, h.Heads, knownHeads)
		}
	}
	line, _ := json.Marshal(h)
	if out.full || int64(len(line)+1+len(out.data)) > out.room {
		return nil, &LimitError{o.Limits.BlobBytes, "bytes of changes"}
	} else if err != nil {
		return nil, err
	}
	return slices.Concat(line, []byte("\n"), out.data), nil
}

// Rebuild makes the worktree, its branch and its checkpoints from the base commit and the blobs of
// [Workspace.Export], oldest first, and leaves the files as of the checkpoint at. The blobs need not be trusted.
// If at is "", nothing was ever stored, and the files are the branch's.
//
// A worktree or branch that is already here is taken over. The result is a checkpoint of what it held,
// and commits that the branch would lose get a branch of their own.
func (w Workspace) Rebuild(ctx context.Context, blobs iter.Seq2[[]byte, error], at Checkpoint, progress Progress) (found Checkpoint, err error) {
	o, err := w.lock(ctx)
	if err != nil {
		return "", err
	}
	defer o.close()
	if err := o.create(ctx, progress, true); err != nil || at == "" {
		return "", err
	}
	c := o.checkout
	if _, has, err := o.store.ask(ctx, "cat-file", "-e", c.Base); err != nil {
		return "", err
	} else if !has {
		if err := o.copyBase(ctx); err != nil {
			return "", err
		}
	}
	for blob, err := range blobs {
		if err == nil && len(blob) > 0 {
			err = o.take(ctx, blob)
		}
		if err != nil {
			return "", err
		}
	}
	if err := o.store.require(ctx, at); err != nil {
		return "", err
	}
	if err := o.store.run(ctx, "rev-list", "--quiet", "--objects", string(at)); err != nil {
		return "", fmt.Errorf("some of the stored changes are missing: %w", err)
	}
	if found, err = o.checkpoint(ctx); err != nil {
		return "", err
	}
	old, oldErr := o.store.head(ctx, found)
	head, err := o.store.head(ctx, at)
	if err := errors.Join(oldErr, err, c.history().restore(ctx, head)); err != nil {
		return "", err
	}
	if old != c.Base {
		if err := c.setAside(ctx, old, head); err != nil {
			return "", err
		}
	}
	left, err := o.apply(ctx, found, at)
	if len(left) > 0 {
		err = fmt.Errorf("the worktree could not be rebuilt, because other files are in the way of %q; move them out of %s", left, w.Folder)
	}
	return found, err
}

// copyBase copies the base commit, without its history, into the store, since blobs leave its files out.
func (o *opened) copyBase(ctx context.Context) error {
	c := o.checkout
	return pipe(func(out io.Writer) error {
		return pipe(func(w io.Writer) error { return c.stream(ctx, w, "rev-list", "--objects", "--no-walk", c.Base) },
			func(r io.Reader) error {
				return c.reading(r).stream(ctx, out, "pack-objects", "--quiet", "--stdout", "--window=0")
			})
	}, func(r io.Reader) error { return o.store.reading(r).run(ctx, "index-pack", "--stdin") })
}

func (o *opened) take(ctx context.Context, blob []byte) error {
	if int64(len(blob)) > o.Limits.BlobBytes {
		return &LimitError{o.Limits.BlobBytes, "bytes of changes"}
	}
	line, packs, _ := bytes.Cut(blob, []byte("\n"))
	var h header
	if json.Unmarshal(line, &h) != nil || h.Format != blobFormat || h.FileBytes < 0 || h.FileBytes > len(packs) ||
		slices.ContainsFunc(h.Heads, func(id string) bool { return !objectID().MatchString(id) }) {
		return errors.New("the stored changes are damaged, or come from a newer version")
	}
	c := o.checkout
	if h.Base != c.Base {
		return fmt.Errorf("the stored changes are for the base %q, not %s", h.Base, c.Base)
	}
	if err := o.store.reading(bytes.NewReader(packs[:h.FileBytes])).run(ctx, "index-pack", "--stdin", "--fix-thin"); err != nil {
		return fmt.Errorf("the stored changes are damaged, or some are missing: %w", err)
	}
	if len(h.Heads) == 0 {
		return nil
	}
	if err := unpack(ctx, c.git, bytes.NewReader(packs[h.FileBytes:])); err != nil {
		return fmt.Errorf("the stored commits are damaged, or some are missing: %w", err)
	}
	for _, head := range h.Heads {
		if err := c.history().keep(ctx, head); err != nil {
			return err
		}
	}
	return nil
}
