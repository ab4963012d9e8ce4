package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Finished is what became of a worktree.
type Finished struct {
	Branch string
	// Ignored names the ignored files and folders that went with it.
	Ignored []string
	// Moved has the new places of nested repositories and submodules, whose work no commit can hold.
	Moved []string
}

const finishedName = "finished.json"

// Finish commits what is left to the branch, and removes the worktree. If the commit fails, nothing is removed.
// The agent must have ended. Dir stays, so that a repeat gives the same answer.
func (w Workspace) Finish(ctx context.Context, message string) (Finished, error) {
	if w.Worktree == nil {
		return Finished{}, ErrNoWorktree
	}
	o, err := w.lock(ctx)
	if err != nil {
		return Finished{}, err
	}
	defer o.close()
	done := Finished{Branch: w.Worktree.Branch}
	r, begun := w.record()
	if begun && r.Own == "" {
		return done, o.discard(ctx, git{dir: w.Worktree.Repository}, r)
	}
	_ = json.Unmarshal([]byte(readSmall(w.Dir, finishedName)), &done) // There is none the first time.
	// Half a worktree must never be taken for the agent's work, so it leaves its place in one step.
	going := w.Folder + ".removing"
	if exists(w.Folder) {
		if o.checkout, err = w.findCheckout(); err != nil {
			return Finished{}, err
		}
		if done, err = o.commitRest(ctx, message); err != nil {
			return Finished{}, fmt.Errorf("what is left in %s could not be committed, so nothing was removed: %w", w.Folder, err)
		}
		if err := saveJSON(w.Dir, finishedName, done); err != nil {
			return Finished{}, err
		}
		if err := os.Rename(w.Folder, going); err != nil {
			return Finished{}, err
		}
	}
	if !begun {
		return done, nil
	}
	own := ownFolder(r.Common, w.Folder)
	for _, to := range done.Moved {
		from := going + strings.TrimPrefix(to, w.keptFolder())
		if filepath.Base(to) == modulesName {
			from = filepath.Join(cmp.Or(own, going), "modules")
		}
		if exists(from) && !exists(to) {
			if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to)); err != nil {
				return Finished{}, err
			}
		}
	}
	return done, errors.Join(removeAll(own), removeAll(going))
}

// modulesName is where the git folders of moved submodules go.
const modulesName = ".git-modules"

func (w Workspace) keptFolder() string { return w.Folder + ".kept" }

func (o *opened) commitRest(ctx context.Context, message string) (Finished, error) {
	c, done := o.checkout, Finished{Branch: o.Worktree.Branch}
	if err := c.loan().settle(ctx); err != nil {
		return done, err
	}
	g, err := c.draftIndex(ctx)
	if err != nil {
		return done, err
	}
	nested, err := stageAll(ctx, g)
	if err != nil {
		return done, err
	}
	for _, path := range nested {
		done.Moved = append(done.Moved, filepath.Join(o.keptFolder(), path))
	}
	if len(nested) > 0 && exists(filepath.Join(c.Own, "modules")) {
		done.Moved = append(done.Moved, filepath.Join(o.keptFolder(), modulesName))
	}
	if len(nested) > 0 && exists(o.keptFolder()) {
		return done, fmt.Errorf("%s is in the way of the nested repositories; move it", o.keptFolder())
	}
	if done.Ignored, err = g.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"); err != nil {
		return done, err
	}
	tree, err := g.text(ctx, "write-tree")
	if err != nil {
		return done, err
	}
	return done, c.commitTree(ctx, tree, message)
}

// stageAll does what git add --all does, but starts no git in a nested repository, and sees through
// the flags that hide an edit. It returns the nested repositories and the submodules that have files.
func stageAll(ctx context.Context, g git) (nested []string, err error) {
	root, err := os.OpenRoot(g.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	tracked, err := g.list(ctx, "ls-files", "-z", "-v", "--stage")
	if err != nil {
		return nil, err
	}
	var present, gone []string
	for _, line := range tracked {
		about, path, _ := strings.Cut(line, "\t")
		at, info, err := look(root, path)
		switch {
		case err != nil || ctx.Err() != nil:
			return nil, cmp.Or(err, ctx.Err())
		case at == path && isFile(info):
			present = append(present, path)
		case at == path && strings.HasPrefix(about[2:], "160000"):
			if entries, _ := os.ReadDir(filepath.Join(g.dir, path)); len(entries) > 0 {
				nested = append(nested, path)
			}
		case about[0] != 'S' && about[0] != 's': // A sparse checkout leaves files out.
			gone = append(gone, path)
		}
	}
	update := func(paths []string, flags ...string) error {
		return g.given(joinNUL(paths)).run(ctx, slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})...)
	}
	if err := errors.Join(update(gone, "--force-remove"), update(present, "--add", "--replace"),
		update(present, "--no-assume-unchanged"), update(present, "--no-skip-worktree")); err != nil {
		return nil, err
	}
	var warnings tail
	g.stderr = &warnings
	others, err := g.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	if strings.Contains(warnings.String(), "could not open directory") {
		return nil, errors.New(warnings.String())
	}
	for _, path := range others {
		if folder, ok := strings.CutSuffix(path, "/"); ok {
			nested = append(nested, folder)
		} else {
			present = append(present, path)
		}
	}
	return slices.Compact(nested), update(present, "--add", "--replace")
}

// commitTree puts a tree on the branch. If HEAD has gone elsewhere, its commits join the branch too.
func (c *checkout) commitTree(ctx context.Context, tree, message string) error {
	tip, err := c.commit(ctx, c.ref())
	if err != nil {
		return err
	}
	head, err := c.head(ctx)
	if err != nil {
		return err
	}
	tips := []string{cmp.Or(tip, head), head}
	if l := c.loan(); l.agreed() != "" {
		if theirs := l.resolve("HEAD"); theirs != "" && theirs != tip {
			if err := l.collect(ctx, theirs); err != nil {
				return err
			}
			tips = append(tips, theirs)
		}
	}
	independent, err := c.text(ctx, append([]string{"merge-base", "--independent"}, tips...)...)
	if err != nil {
		return err
	}
	parents := strings.Fields(independent)
	next := parents[0]
	had, err := c.text(ctx, "rev-parse", next+"^{tree}")
	if err != nil {
		return err
	}
	if had != tree || len(parents) > 1 {
		name, email, err := c.identity(ctx)
		if err != nil {
			return err
		}
		args := []string{"commit-tree", "--no-gpg-sign", tree}
		for _, parent := range parents {
			args = append(args, "-p", parent)
		}
		if next, err = c.set("user.name", name).set("user.email", email).given(message+"\n").text(ctx, args...); err != nil {
			return err
		}
	}
	return c.moveBranch(ctx, tip, next)
}
