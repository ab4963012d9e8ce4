package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A checkpoint is a commit with no parent and no date, whose tree has these entries.
const (
	filesTree = "files/"
	// Git knows two modes. A file with another has an entry here, a gitlink whose id is the mode in octal.
	modesTree = "modes/"
	// headEntry is a gitlink to the worktree's HEAD.
	headEntry = "head"
	// ignoredEntry lists what was there but not kept, so that a rewind can tell it from what a turn made.
	ignoredEntry = "ignored"

	emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
)

// The store has no refs, so it has no lock files, and git must never prune it.
const storeConfig = `[core]
	repositoryformatversion = 1
	compression = 1
[extensions]
	preciousObjects = true
`

// store is the private repository of a session's checkpoints.
type store struct {
	git
	limits Limits
}

// openStore must be called with the lock held.
func openStore(dir string, limits Limits) (store, error) {
	s := store{limits: limits, git: git{dir: dir}.
		with("GIT_DIR="+dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1").
		set("core.attributesFile", os.DevNull)}
	if !exists(filepath.Join(dir, "HEAD")) {
		for _, folder := range []string{"objects/pack", "refs", "info"} {
			if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
				return s, err
			}
		}
		if err := save(dir, "config", storeConfig); err != nil {
			return s, err
		}
		return s, save(dir, "HEAD", "ref: refs/heads/none\n")
	}
	for _, pattern := range []string{"objects/pack/tmp_*", "objects/pack/*.keep", "fast_import_crash_*"} {
		stale, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range stale {
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
	return s, nil
}

// ErrNoCheckpoint says that a checkpoint is not on this machine.
var ErrNoCheckpoint = errors.New("the checkpoint is not on this machine")

// tree returns a checkpoint's tree. The zero checkpoint is empty.
func (s store) tree(ctx context.Context, id Checkpoint) (string, error) {
	if id == "" {
		return emptyTree, nil
	}
	if objectID().MatchString(string(id)) {
		if tree, found, err := s.ask(ctx, "rev-parse", "--quiet", "--verify", string(id)+"^{tree}"); found || err != nil {
			return tree, err
		}
	}
	return "", fmt.Errorf("%w: %q", ErrNoCheckpoint, id)
}

// require fails unless all the checkpoints are here.
func (s store) require(ctx context.Context, ids ...Checkpoint) error {
	for _, id := range ids {
		if id == "" {
			return fmt.Errorf("%w: none was taken", ErrNoCheckpoint)
		}
		if _, err := s.tree(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (s store) head(ctx context.Context, id Checkpoint) (string, error) {
	head, _, err := s.ask(ctx, "rev-parse", "--quiet", "--verify", string(id)+":"+headEntry)
	return head, err
}

// derive makes a checkpoint from another. Git is handed the bytes, so no attribute or filter can apply.
func (s store) derive(ctx context.Context, from Checkpoint, edit func(editor) error) (Checkpoint, error) {
	tree, err := s.tree(ctx, from)
	if err != nil {
		return "", err
	}
	var id string
	err = pipe(func(w io.Writer) error {
		e := editor{bufio.NewWriterSize(w, 64<<10)}
		fmt.Fprint(e, "commit refs/heads/none\nmark :1\ncommitter agentruntime <> 0 +0000\ndata 0\n")
		if tree != emptyTree {
			fmt.Fprintf(e, "M 040000 %s \"\"\n", tree)
		}
		if err := edit(e); err != nil {
			return err
		}
		fmt.Fprint(e, "\nget-mark :1\nreset refs/heads/none\n\ndone\n")
		return e.Flush()
	}, func(r io.Reader) (err error) {
		id, err = s.reading(r).text(ctx, "fast-import", "--quiet", "--done", "--depth=1", "--big-file-threshold=8m")
		return err
	})
	return Checkpoint(id), err
}

// editor writes the commands of git fast-import. A failed write shows at the flush.
type editor struct{ *bufio.Writer }

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func quote(path string) string { return `"` + quoter.Replace(path) + `"` }

func (e editor) remove(path string) {
	fmt.Fprintf(e, "D %s\nD %s\n", quote(filesTree+path), quote(modesTree+path))
}

// put adds a file that the store has.
func (e editor) put(path string, v version) {
	fmt.Fprintf(e, "M %s %s %s\n", e.mode(path, v), v.blob, quote(filesTree+path))
}

// write adds a file with its content.
func (e editor) write(path string, v version, size int64, content io.Reader) error {
	return e.inline(e.mode(path, v), filesTree+path, size, content)
}

func (e editor) inline(mode, name string, size int64, content io.Reader) error {
	fmt.Fprintf(e, "M %s inline %s\ndata %d\n", mode, quote(name), size)
	_, err := io.CopyN(e, content, size)
	fmt.Fprintln(e)
	return err
}

// mode returns git's mode for a file, and notes the true one if that differs.
func (e editor) mode(path string, v version) string {
	if v.link || v.perm == 0o644 || v.perm == 0o755 {
		fmt.Fprintf(e, "D %s\n", quote(modesTree+path))
	} else {
		fmt.Fprintf(e, "M 160000 %040o %s\n", 0o100000|uint32(v.perm), quote(modesTree+path))
	}
	switch {
	case v.link:
		return "120000"
	case v.perm&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func (e editor) setHead(commit string) {
	if commit != "" {
		fmt.Fprintf(e, "M 160000 %s %s\n", commit, headEntry)
	}
}
