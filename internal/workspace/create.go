package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// Create checks the base out into Folder, on the new branch. The checkout is full, even if the
// user's is sparse. A failure leaves neither folder nor branch.
func (w Workspace) Create(ctx context.Context, progress Progress) error {
	o, err := w.lock(ctx)
	if err != nil {
		return err
	}
	defer o.close()
	return o.create(ctx, progress, false)
}

func (o *opened) create(ctx context.Context, progress Progress, adopt bool) (err error) {
	if o.checkout, err = o.findCheckout(); err == nil {
		return nil
	}
	r, begun := o.record()
	if r.Own != "" && (!adopt || exists(o.Folder)) {
		return err
	}
	repo, common, err := o.repository(ctx)
	if err != nil {
		return err
	}
	if begun {
		r.Adopted = r.Adopted || r.Own != ""
		if err := o.discard(ctx, repo, r); err != nil {
			return err
		}
	}
	if entries, _ := os.ReadDir(o.Folder); len(entries) > 0 {
		return fmt.Errorf("the worktree's folder %q is not empty; move it away", o.Folder)
	}
	tip, err := repo.commit(ctx, "refs/heads/"+o.Worktree.Branch)
	if err != nil {
		return err
	}
	if tip != "" && !adopt {
		return fmt.Errorf("%w: %s; rename or delete it", ErrBranchTaken, o.Worktree.Branch)
	}
	r = record{Common: common, Adopted: tip != ""}
	if err := saveJSON(o.Dir, recordName, r); err != nil {
		return err
	}
	if err := o.checkOut(ctx, repo, r, progress); err != nil {
		return errors.Join(err, o.discard(context.WithoutCancel(ctx), repo, r))
	}
	o.checkout, err = o.findCheckout()
	return err
}

// repository checks the worktree's description, which may have come from an import.
func (w Workspace) repository(ctx context.Context) (repo git, common string, err error) {
	t := w.Worktree
	if t == nil {
		return repo, "", ErrNoWorktree
	}
	if _, valid, err := repo.ask(ctx, "check-ref-format", "refs/heads/"+t.Branch); err != nil {
		return repo, "", err
	} else if !valid || !strings.HasPrefix(t.Branch, BranchPrefix) || !objectID().MatchString(t.Base) {
		return repo, "", fmt.Errorf("a worktree needs a valid branch name under %s and a full commit id, not %q and %q", BranchPrefix, t.Branch, t.Base)
	}
	repo.dir = t.Repository
	common, err = repo.text(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	var base string
	if err == nil {
		base, err = repo.commit(ctx, t.Base)
	}
	if base == "" && ctx.Err() == nil {
		err = errors.Join(fmt.Errorf("%w; clone or fetch %s into %s", ErrNoBase, t.Base, t.Repository), err)
	}
	return repo, common, err
}

func (o *opened) checkOut(ctx context.Context, repo git, r record, progress Progress) error {
	// An adopted branch may still be checked out in the worktree of a lost node.
	args := []string{"--force", o.Folder, o.Worktree.Branch}
	if !r.Adopted {
		args = []string{"--no-track", "-b", o.Worktree.Branch, o.Folder, o.Worktree.Base}
	}
	// This step is short, and half of it would break the user's own git.
	err := repo.set("core.sparseCheckout", "false").run(context.WithoutCancel(ctx), append([]string{"worktree", "add", "--quiet", "--no-checkout"}, args...)...)
	if err != nil {
		return err
	}
	if r.Own = ownFolder(r.Common, o.Folder); r.Own == "" {
		return fmt.Errorf("git did not register the worktree %q", o.Folder)
	}
	// A partial clone fetches what it lacks, and filters such as LFS may too.
	g := o.checkoutOf(r).set("core.sparseCheckout", "false").with("GIT_PROGRESS_DELAY=0", "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh")
	if r.Adopted && o.Worktree.Confined {
		if g, err = withoutFilters(ctx, g); err != nil {
			return err
		}
	}
	if progress != nil {
		g.stderr = progressWriter(progress)
	}
	if err := g.run(ctx, "checkout", "--force", "--progress"); err != nil {
		return err
	}
	return saveJSON(o.Dir, recordName, r)
}

// ownFolder finds where the repository keeps a worktree's HEAD and index.
func ownFolder(common, folder string) string {
	parent, _ := filepath.EvalSymlinks(filepath.Dir(folder))
	entries, _ := os.ReadDir(filepath.Join(common, "worktrees"))
	for _, entry := range entries {
		own := filepath.Join(common, "worktrees", entry.Name())
		path := filepath.FromSlash(readSmall(own, "gitdir"))
		if !filepath.IsAbs(path) {
			path = filepath.Join(own, path)
		}
		if path == filepath.Join(parent, filepath.Base(folder), ".git") {
			return own
		}
	}
	return ""
}

// discard removes a worktree in which no agent has worked.
func (o *opened) discard(ctx context.Context, repo git, r record) error {
	if err := errors.Join(removeAll(ownFolder(r.Common, o.Folder)), removeAll(o.Folder), o.checkoutOf(r).loan().end()); err != nil {
		return err
	}
	ref := "refs/heads/" + o.Worktree.Branch
	if err := outwait(ctx, filepath.Join(r.Common, ref+".lock")); err != nil {
		return err
	}
	tip, err := repo.commit(ctx, ref)
	if tip == o.Worktree.Base && !r.Adopted {
		err = repo.run(context.WithoutCancel(ctx), "update-ref", "-d", ref, tip)
	}
	if err != nil {
		return err
	}
	return os.Remove(filepath.Join(o.Dir, recordName))
}

var progressCount = lazy.Regexp(`Updating files: +\d+% \((\d+)/(\d+)\)`)

type progressWriter Progress

func (p progressWriter) Write(data []byte) (int, error) {
	for _, match := range progressCount().FindAllSubmatch(data, -1) {
		done, _ := strconv.Atoi(string(match[1]))
		total, _ := strconv.Atoi(string(match[2]))
		p(done, total)
	}
	return len(data), nil
}
