package workspace

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
)

// Change is a file that differs between two checkpoints.
type Change struct {
	// Path is relative to the workspace's folder, with slashes. It need not be UTF-8.
	Path string
	Kind Kind
}

// Kind is how a file changed.
type Kind string

// The kinds of change. A rename is a deletion and an addition.
const (
	Added    Kind = "added"
	Modified Kind = "modified"
	Deleted  Kind = "deleted"
)

// Changes lists the files that differ, in order of path.
func (w Workspace) Changes(ctx context.Context, from, to Checkpoint) ([]Change, error) {
	o, err := w.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer o.close()
	changes, _, err := o.store.changes(ctx, from, to)
	return changes, err
}

// changes sets apart the files that only seem deleted, because they have come to be ignored.
func (s store) changes(ctx context.Context, from, to Checkpoint) (changes []Change, hidden []string, err error) {
	if err := s.require(ctx, from, to); err != nil || from == to {
		return nil, nil, err
	}
	differences, err := s.differences(ctx, string(from), string(to))
	if err != nil {
		return nil, nil, err
	}
	ignored, err := s.ignored(ctx, to)
	if err != nil {
		return nil, nil, err
	}
	kinds := map[string]Kind{}
	for _, d := range differences {
		path, ok := filePath(d.path)
		switch content := strings.HasPrefix(d.path, filesTree); {
		case content && d.from.mode == noEntry:
			kinds[path] = Added
		case content && d.to.mode == noEntry:
			kinds[path] = Deleted
		case ok && kinds[path] == "":
			kinds[path] = Modified
		}
	}
	for _, path := range slices.Sorted(maps.Keys(kinds)) {
		if kinds[path] == Deleted && ignored.covers(path) {
			hidden = append(hidden, path)
		} else {
			changes = append(changes, Change{path, kinds[path]})
		}
	}
	return changes, hidden, nil
}

// Patch writes a patch that git apply takes, binary files too. A slow reader holds up no other call.
func (w Workspace) Patch(ctx context.Context, out io.Writer, from, to Checkpoint) error {
	return w.diff(ctx, out, from, to, "--patch", "--binary")
}

// Stat writes a line for each changed file and a total, as git diff --stat does.
func (w Workspace) Stat(ctx context.Context, out io.Writer, from, to Checkpoint) error {
	return w.diff(ctx, out, from, to, "--stat=120")
}

func (w Workspace) diff(ctx context.Context, out io.Writer, from, to Checkpoint, format ...string) error {
	o, err := w.lock(ctx)
	if err != nil {
		return err
	}
	_, hidden, err := o.store.changes(ctx, from, to)
	if len(hidden) > 0 {
		from, err = o.store.derive(ctx, from, func(e editor) error {
			for _, path := range hidden {
				e.remove(path)
			}
			return nil
		})
	}
	o.close()
	if err != nil {
		return err
	}
	return o.store.stream(ctx, out, slices.Concat([]string{"diff-tree", "-r", "--no-renames", "--relative=" + filesTree}, format, []string{string(from), string(to)})...)
}
