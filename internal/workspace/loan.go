package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Loan is a git folder that stands in for the worktree's own inside a sandbox. It converts to sandbox.Worktree.
//
// A commit needs a folder of objects that can be written, and what can be written can be deleted.
// So a confined agent commits here, and each checkpoint brings its branch to the user's repository.
type Loan struct {
	// Folder is the top of the worktree, and Repository the git folder of the user's repository.
	Folder, Repository string
	// Private is to be mounted at GitDir.
	GitDir, Private string
	Branch          string
}

// loan never runs git in the lent folder, and follows no link out of it.
type loan struct {
	checkout *checkout
	dir      string
}

// agreedName is a file in Dir with the commit at which the two branches last agreed.
const agreedName = "agreed"

func (c *checkout) loan() loan { return loan{c, filepath.Join(c.private, "lent")} }

// Lend makes or refreshes the git folder for a sandbox. Call it before each confined start.
func (w Workspace) Lend(ctx context.Context) (Loan, error) {
	o, err := w.open(ctx)
	if err != nil {
		return Loan{}, err
	}
	defer o.close()
	c := o.checkout
	if c == nil || !c.Confined {
		return Loan{}, errors.New("only a confined worktree can be lent to a sandbox")
	}
	l := c.loan()
	if err := l.furnish(ctx); err != nil {
		return Loan{}, err
	}
	if l.agreed() == "" {
		err = l.reset(ctx)
	} else {
		err = l.settle(ctx)
	}
	return Loan{Folder: w.Folder, Repository: c.Common, GitDir: c.Own, Private: l.dir, Branch: c.Branch}, err
}

func (l loan) agreed() string { return readSmall(l.checkout.private, agreedName) }

func (l loan) end() error {
	return errors.Join(os.RemoveAll(filepath.Join(l.checkout.private, agreedName)), removeAll(l.dir))
}

func (l loan) furnish(ctx context.Context) error {
	c := l.checkout
	name, email, err := c.identity(ctx)
	if err != nil {
		return err
	}
	refs, err := c.text(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(l.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, folder := range []string{"objects/info", "objects/pack", "hooks", "info", filepath.Dir(c.ref())} {
		if err := root.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	files := map[string]string{
		"config": fmt.Sprintf("[include]\npath = %s\n[core]\nrepositoryformatversion = 0\nbare = false\nsparseCheckout = false\n"+
			"[gc]\nauto = 0\n[maintenance]\nauto = false\n[user]\nname = %s\nemail = %s", quote(filepath.Join(c.Common, "config")), quote(name), quote(email)),
		"packed-refs":             cmp.Or(refs, "# pack-refs with:"),
		"objects/info/alternates": filepath.Join(c.Common, "objects"),
		"info/exclude":            readSmall(c.Common, "info/exclude"),
	}
	if shallow := readSmall(c.Common, "shallow"); shallow != "" {
		if err := save(l.dir, "shallow", shallow+"\n"); err != nil {
			return err
		}
	}
	for name, content := range files {
		// These are mounted read-only in a sandbox that may be running. Replacing one would lift that.
		if err := root.WriteFile(name, []byte(content+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// resolve returns the commit that the agent has a ref at, or "".
func (l loan) resolve(ref string) string {
	value := readSmall(l.dir, ref)
	if target, ok := strings.CutPrefix(value, "ref: "); ok {
		value = readSmall(l.dir, target)
	}
	if !objectID().MatchString(value) {
		return ""
	}
	return value
}

// settle makes the two branches agree. If both have moved, the agent's wins, and the user's commits are set aside.
func (l loan) settle(ctx context.Context) error {
	c, agreed := l.checkout, l.agreed()
	if agreed == "" {
		return nil
	}
	tip, err := c.commit(ctx, c.ref())
	if err != nil {
		return err
	}
	theirs := l.resolve(c.ref())
	switch {
	case theirs == agreed && (tip == agreed || tip == ""):
		return nil
	case theirs == agreed || theirs == "":
		return l.reset(ctx)
	}
	if err := l.collect(ctx, theirs); err != nil {
		return err
	}
	if tip != agreed && tip != "" {
		if err := c.setAside(ctx, tip, theirs); err != nil {
			return err
		}
	}
	if err := c.restage(ctx, cmp.Or(tip, agreed), theirs, nil); err != nil {
		return err
	}
	if err := c.moveBranch(ctx, tip, theirs); err != nil {
		return err
	}
	return save(c.private, agreedName, theirs)
}

const collectLimit = 5 * time.Minute

// collect copies a commit of the agent's, with its history, into the user's repository.
func (l loan) collect(ctx context.Context, commit string) error {
	// The agent can put a pipe where git expects an object, and git would wait on it for ever.
	ctx, cancel := context.WithTimeout(ctx, collectLimit)
	defer cancel()
	c := l.checkout
	known, err := c.history().present(ctx, []string{c.Base, l.agreed()})
	if err != nil {
		return err
	}
	both := c.with("GIT_ALTERNATE_OBJECT_DIRECTORIES="+quote(filepath.Join(l.dir, "objects"))).
		set("core.commitGraph", "false").set("core.multiPackIndex", "false").set("pack.useBitmaps", "false")
	err = pipe(func(w io.Writer) error { return pack(ctx, both, w, []string{commit}, known) },
		func(r io.Reader) error { return unpack(ctx, c.git, r) })
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("the agent's commit %s is damaged; to go on without it, remove %s: %w", commit, filepath.Join(l.dir, c.ref()), err)
	}
	return err
}

// follow shows the agent the branch and index as they now are, if there is a loan.
func (l loan) follow(ctx context.Context) error {
	if l.agreed() == "" {
		return nil
	}
	return l.reset(ctx)
}

func (l loan) reset(ctx context.Context) error {
	c := l.checkout
	tip, err := c.commit(ctx, c.ref())
	if err != nil {
		return err
	}
	tip = cmp.Or(tip, l.agreed(), c.Base)
	root, err := os.OpenRoot(l.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	index, err := os.Open(filepath.Join(c.Own, "index"))
	if err == nil {
		defer func() { _ = index.Close() }()
		var info fs.FileInfo
		if info, err = index.Stat(); err == nil {
			// Git trusts no entry that is as new as the index, so the copy keeps the date.
			err = errors.Join(replace(root, "index", 0o600, index), root.Chtimes("index", info.ModTime(), info.ModTime()))
		}
	}
	if err := errors.Join(err, abandon(l.dir), save(l.dir, "HEAD", "ref: "+c.ref()+"\n"), save(l.dir, c.ref(), tip+"\n")); err != nil {
		return err
	}
	return save(c.private, agreedName, tip)
}
