package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// checkout is a session's worktree as the user's repository has it: its HEAD, index and branch.
type checkout struct {
	git
	record
	Worktree
	// private is the workspace's Dir.
	private string
}

func (w Workspace) checkoutOf(r record) *checkout {
	g := git{dir: w.Folder}.with("GIT_DIR="+r.Own, "GIT_COMMON_DIR="+r.Common, "GIT_WORK_TREE="+w.Folder)
	return &checkout{git: g, record: r, Worktree: *w.Worktree, private: w.Dir}
}

func (w Workspace) findCheckout() (*checkout, error) {
	r, _ := w.record()
	if w.Worktree == nil || r.Own == "" || !exists(w.Folder) {
		return nil, fmt.Errorf("%w: %s", ErrNoWorktree, w.Folder)
	}
	if !exists(r.Own) {
		return nil, fmt.Errorf("the repository %s has moved or no longer knows the worktree %s; put it back, or save the files and remove that folder", w.Worktree.Repository, w.Folder)
	}
	return w.checkoutOf(r), nil
}

func (c *checkout) ref() string { return "refs/heads/" + c.Branch }

// head falls back on the branch while HEAD is on one that has no commit yet.
func (c *checkout) head(ctx context.Context) (string, error) {
	head, err := c.commit(ctx, "HEAD")
	if head == "" && err == nil {
		head, err = c.commit(ctx, c.ref())
	}
	return cmp.Or(head, c.Base), err
}

// contains reports whether one commit is in the history of another.
func (c *checkout) contains(ctx context.Context, tip, commit string) (bool, error) {
	_, yes, err := c.ask(ctx, "merge-base", "--is-ancestor", commit, tip)
	return yes, err
}

// moveBranch fails if the branch is no longer at old, which is "" if there is none.
func (c *checkout) moveBranch(ctx context.Context, old, to string) error {
	if err := outwait(ctx, filepath.Join(c.Common, c.ref()+".lock"), filepath.Join(c.Own, "HEAD.lock")); err != nil {
		return err
	}
	// These are short, and a git that is killed leaves its lock.
	ctx = context.WithoutCancel(ctx)
	if err := c.run(ctx, "update-ref", "-m", "agentruntime", c.ref(), to, old); err != nil {
		return err
	}
	return c.run(ctx, "symbolic-ref", "HEAD", c.ref())
}

// setAside gives a commit a branch of its own, unless the branch's next tip has it.
func (c *checkout) setAside(ctx context.Context, commit, next string) error {
	if has, err := c.contains(ctx, next, commit); has || err != nil {
		return err
	}
	ref := c.ref() + "-" + commit[:8]
	if err := outwait(ctx, filepath.Join(c.Common, ref+".lock")); err != nil {
		return err
	}
	return c.run(context.WithoutCancel(ctx), "update-ref", ref, commit)
}

// goBack moves the branch, and unstages the paths that a rewind changed.
func (c *checkout) goBack(ctx context.Context, from, to string, paths []string) error {
	if err := c.loan().settle(ctx); err != nil {
		return err
	}
	if from != to {
		tip, err := c.commit(ctx, c.ref())
		if err == nil && tip != "" && tip != from {
			// No checkpoint may have these commits.
			err = c.setAside(ctx, tip, to)
		}
		if err == nil {
			err = errors.Join(abandon(c.Own), c.moveBranch(ctx, tip, to))
		}
		if err != nil {
			return err
		}
	}
	if err := c.restage(ctx, from, to, paths); err != nil {
		return err
	}
	return c.loan().follow(ctx)
}

// restage makes the index agree with the commit to, at the given paths and wherever that differs from the commit from.
// What else is staged stays so.
func (c *checkout) restage(ctx context.Context, from, to string, paths []string) error {
	moved, err := c.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", from, to)
	if err != nil {
		return err
	}
	g, err := c.draftIndex(ctx)
	if err != nil {
		return err
	}
	staged, err := g.list(ctx, "diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", to)
	if err != nil {
		return err
	}
	touched := setOf(append(moved, paths...))
	var lines []string
	for _, d := range parseRaw(staged) {
		if touched[d.path] {
			lines = append(lines, d.from.mode+" "+d.from.id+"\t"+d.path)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	if err := abandon(c.Own); err != nil {
		return err
	}
	if err := g.given(joinNUL(lines)).run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	return os.Rename(c.draft(), filepath.Join(c.Own, "index"))
}

// abandon ends a merge or rebase whose files are taken back. Else the next commit would claim to have merged them.
func abandon(gitDir string) (err error) {
	for _, name := range []string{"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "rebase-merge", "rebase-apply", "sequencer"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(gitDir, name)))
	}
	return err
}

func (c *checkout) draft() string { return filepath.Join(c.Own, "agentruntime-index") }

// draftIndex returns a git that works on a copy of the index, which no lock left by a killed git can block.
func (c *checkout) draftIndex(ctx context.Context) (git, error) {
	g := c.with("GIT_INDEX_FILE=" + c.draft())
	if err := errors.Join(os.RemoveAll(c.draft()), os.RemoveAll(c.draft()+".lock")); err != nil {
		return g, err
	}
	// Git replaces an index and never writes into one, so a link is a copy, and it has the date that git relies on.
	if err := os.Link(filepath.Join(c.Own, "index"), c.draft()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return g, err
	}
	if c.Confined {
		return withoutFilters(ctx, g)
	}
	return g, nil
}

func withoutFilters(ctx context.Context, g git) (git, error) {
	keys, _, err := g.ask(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\.`)
	for _, key := range splitNUL(keys) {
		g = g.set(key, "")
	}
	return g, err
}

// identity is the user's name and address, or ours where git has none.
func (c *checkout) identity(ctx context.Context) (name, email string, err error) {
	name, _, nameErr := c.ask(ctx, "config", "user.name")
	email, _, err = c.ask(ctx, "config", "user.email")
	return cmp.Or(strings.TrimSpace(name), "agentruntime"), cmp.Or(email, "agentruntime@localhost"), errors.Join(nameErr, err)
}

// staleAfter is far longer than git holds the lock of a ref.
const staleAfter = 3 * time.Second

// outwait waits for the locks of the session's own refs to go, and removes those that a killed git left.
func outwait(ctx context.Context, locks ...string) error {
	began := time.Now()
	for _, lock := range locks {
		for info, err := os.Lstat(lock); err == nil; info, err = os.Lstat(lock) {
			if max(time.Since(info.ModTime()), time.Since(began)) > staleAfter {
				if err := os.Remove(lock); err != nil {
					return err
				}
				break
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
	return nil
}
