package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// BranchPrefix begins every session's branch, so that no record or import can name one of the user's.
const BranchPrefix = "agentruntime/"

// Worktree says what a session's worktree is made from.
type Worktree struct {
	// Repository is the top folder of the user's checkout.
	Repository string
	// Base is the commit at which the branch begins.
	Base string
	// Branch begins with [BranchPrefix], and is no other session's.
	Branch string
	// Confined says that the files are not trusted: an agent in a sandbox wrote them, or they were
	// imported. The user's git filters then do not run, since one may be a script among the files.
	Confined bool
}

// Origin is where a folder lies in its repository.
type Origin struct {
	Repository, Base string
	// Within leads from the top of the repository, and so of a worktree, to the folder. It may be "".
	Within string
}

// Locate finds a folder's repository, and the commit that ref names there. The default is HEAD.
func Locate(ctx context.Context, folder, ref string) (Origin, error) {
	g := git{dir: folder}
	found, err := g.text(ctx, "rev-parse", "--show-toplevel", "--show-prefix")
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return Origin{}, fmt.Errorf("a worktree needs a git repository, and %q is not in one; run git init and commit, or use checkpoints alone: %w", folder, err)
	} else if err != nil {
		return Origin{}, err
	}
	top, within, _ := strings.Cut(found, "\n")
	ref = cmp.Or(ref, "HEAD")
	base, err := g.commit(ctx, ref)
	switch {
	case err != nil:
		return Origin{}, err
	case base == "":
		return Origin{}, fmt.Errorf("%q names no commit in %s; commit first, or give a branch, tag or commit as the base", ref, top)
	case !objectID().MatchString(base):
		return Origin{}, fmt.Errorf("%s names its objects by SHA-256, which worktrees do not support; use checkpoints alone", top)
	}
	return Origin{Repository: top, Base: base, Within: strings.TrimSuffix(within, "/")}, nil
}

// Errors of a worktree that a caller can act on.
var (
	ErrNoWorktree  = errors.New("the session's worktree is not on this machine")
	ErrBranchTaken = errors.New("the branch exists already")
	ErrNoBase      = errors.New("this machine lacks the worktree's base commit")
)

// Progress is told how many files have been checked out. It is called from another goroutine, and may be nil.
type Progress func(done, total int)

// record is what Dir says of the worktree. Git is always told these paths, since the .git file is the agent's to change.
type record struct {
	// Common is the repository's git folder, and Own the worktree's within it. Own is empty until the checkout is whole.
	Common, Own string
	// Adopted says that the branch was there before.
	Adopted bool
}

const recordName = "worktree.json"

func (w Workspace) record() (r record, found bool) {
	err := json.Unmarshal([]byte(readSmall(w.Dir, recordName)), &r)
	return r, err == nil
}

func saveJSON(dir, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return save(dir, name, string(data))
}

// Exists reports whether the worktree is whole and on this machine.
func (w Workspace) Exists() bool {
	_, err := w.findCheckout()
	return err == nil
}
