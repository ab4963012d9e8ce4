package workspace

import (
	"context"
	"io/fs"
	"maps"
	"strconv"
	"strings"
)

// version is one state of a path. The zero version is no file.
type version struct {
	blob string
	link bool
	perm fs.FileMode
}

func (v version) exists() bool { return v.blob != "" }

// entry is a leaf of a git tree.
type entry struct{ mode, id string }

// difference is one line of git's raw diff.
type difference struct {
	path     string
	from, to entry
}

const noEntry = "000000"

func parseRaw(fields []string) []difference {
	differences := make([]difference, 0, len(fields)/2)
	for ; len(fields) >= 2; fields = fields[2:] {
		if f := strings.Fields(strings.TrimPrefix(fields[0], ":")); len(f) >= 4 {
			differences = append(differences, difference{path: fields[1], from: entry{f[0], f[2]}, to: entry{f[1], f[3]}})
		}
	}
	return differences
}

func (s store) differences(ctx context.Context, from, to string) ([]difference, error) {
	// A few imported trees that each repeat the next can stand for any number of files.
	out := bounded{room: 1<<20 + 512*s.limits.Files}
	err := s.stream(ctx, &out, "diff-tree", "-r", "-z", "--raw", "--no-renames", from, to)
	if out.full {
		return nil, &LimitError{s.limits.Files, "files"}
	}
	return parseRaw(splitNUL(string(out.data))), err
}

func (s store) ignored(ctx context.Context, id Checkpoint) (pathSet, error) {
	paths, err := s.list(ctx, "cat-file", "blob", string(id)+":"+ignoredEntry)
	return setOf(paths), err
}

// contents is all that a checkpoint holds. It moves from one to the next at the cost of their difference.
type contents struct {
	store   store
	at      string
	entries map[string]entry
	ignored pathSet
}

func (s store) contents(ctx context.Context, id Checkpoint) (*contents, error) {
	c := &contents{store: s, at: emptyTree, entries: map[string]entry{}}
	_, err := c.moveTo(ctx, id)
	return c, err
}

// moveTo returns the paths that changed, with the versions that they had.
func (c *contents) moveTo(ctx context.Context, id Checkpoint) (map[string]version, error) {
	if c.at == string(id) {
		return nil, nil
	}
	if err := c.store.require(ctx, id); err != nil {
		return nil, err
	}
	differences, err := c.store.differences(ctx, c.at, string(id))
	if err != nil {
		return nil, err
	}
	was, oldList := map[string]version{}, c.entries[ignoredEntry]
	for _, d := range differences {
		if path, ok := filePath(d.path); ok {
			was[path] = c.version(path)
		}
	}
	for _, d := range differences {
		if c.entries[d.path] = d.to; d.to.mode == noEntry {
			delete(c.entries, d.path)
		}
	}
	maps.DeleteFunc(was, func(path string, v version) bool { return v == c.version(path) })
	if c.at = string(id); c.entries[ignoredEntry] != oldList {
		c.ignored, err = c.store.ignored(ctx, id)
	}
	return was, err
}

// filePath returns the file that an entry of a checkpoint is about.
func filePath(name string) (string, bool) {
	if path, ok := strings.CutPrefix(name, filesTree); ok {
		return path, true
	}
	return strings.CutPrefix(name, modesTree)
}

func (c *contents) head() string { return c.entries[headEntry].id }

func (c *contents) version(path string) version {
	file := c.entries[filesTree+path]
	v := version{blob: file.id, perm: 0o644}
	switch file.mode {
	case "120000":
		return version{blob: file.id, link: true}
	case "100755":
		v.perm = 0o755
	case "100644":
	default:
		return version{}
	}
	if perm, err := strconv.ParseUint(c.entries[modesTree+path].id, 8, 32); err == nil {
		v.perm = fs.FileMode(perm).Perm()
	}
	return v
}
