package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// Git names no file until it has seen them all, which in a home folder can take very long.
const listingSeconds = 60

// listing is the paths of a folder. An ignored folder is named without its contents.
type listing struct{ kept, ignored []string }

// rules is what a folder's repository adds to its .gitignore files.
type rules struct {
	// repo reads the index. It is nil outside a repository.
	repo *git
	// top is where ignore lists begin to apply, and prefix leads from there to the folder.
	top, prefix           string
	exclude, excludesFile string
}

func (o *opened) findRules(ctx context.Context) (rules, error) {
	r := rules{top: o.Folder, repo: &git{dir: o.Folder}}
	var common string
	if o.checkout != nil {
		r.repo, common = &o.checkout.git, o.checkout.Common
	} else {
		found, err := r.repo.text(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "--show-prefix")
		lines := strings.Split(found, "\n")
		if _, refused := errors.AsType[*exec.ExitError](err); refused || err == nil && (len(lines) != 3 || !sameFile(filepath.Join(lines[1], lines[2]), o.Folder)) {
			return rules{top: o.Folder}, nil
		} else if err != nil {
			return r, err
		}
		common, r.top, r.prefix = lines[0], lines[1], lines[2]
	}
	r.exclude = readSmall(common, "info/exclude")
	var err error
	r.excludesFile, _, err = r.repo.ask(ctx, "config", "--path", "core.excludesFile")
	return r, err
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (o *opened) list(ctx context.Context, root *os.Root) (listing, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listingSeconds*time.Second, &LimitError{listingSeconds, "seconds of listing"})
	defer cancel()
	r, err := o.findRules(ctx)
	if err != nil {
		return listing{}, err
	}
	var l listing
	var tracked []string
	var group errgroup.Group
	group.Go(func() error { return o.walk(ctx, &l, r, "") })
	if r.repo != nil {
		group.Go(func() (err error) {
			tracked, err = r.repo.list(ctx, "ls-files", "-z", "--cached", "--deduplicate")
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return l, err
	}
	if ignored := setOf(l.ignored); len(ignored) > 0 {
		for _, path := range tracked {
			if !ignored.covers(path) {
				continue
			}
			if at, info, err := look(root, path); err == nil && at == path && isFile(info) {
				l.kept = append(l.kept, path)
			}
		}
	}
	skipped := o.skipped()
	l.kept = slices.DeleteFunc(l.kept, func(path string) bool { return !writable(path) || len(skipped) > 0 && skipped.covers(path) })
	l.ignored = slices.DeleteFunc(l.ignored, skipped.covers)
	for path := range skipped {
		l.ignored = append(l.ignored, path)
	}
	slices.Sort(l.ignored)
	return l, nil
}

func (o *opened) skipped() pathSet {
	set := pathSet{}
	folder, _ := filepath.EvalSymlinks(o.Folder)
	for _, path := range append([]string{o.Dir}, o.Skip...) {
		path, _ = filepath.EvalSymlinks(path)
		if within, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(within) && within != "." {
			set[filepath.ToSlash(within)] = true
		}
	}
	return set
}

// walk lists the folder below, which is "" or ends in a slash. It asks the store, whose index is
// empty: so git reads no file but the ignore lists, and starts nothing in a nested repository.
func (o *opened) walk(ctx context.Context, l *listing, r rules, below string) error {
	if readSmall(o.store.dir, "info/exclude") != r.exclude {
		if err := save(o.store.dir, "info/exclude", r.exclude+"\n"); err != nil {
			return err
		}
	}
	var warnings tail
	g := git{dir: filepath.Join(o.Folder, below), stderr: &warnings}.with("GIT_DIR="+o.store.dir, "GIT_WORK_TREE="+r.top)
	if r.excludesFile != "" {
		g = g.set("core.excludesFile", r.excludesFile)
	}
	args := []string{"status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching", "--no-renames"}
	if r.prefix != "" {
		args = append(args, ".")
	}
	lines, err := g.list(ctx, args...)
	if err != nil {
		return err
	}
	if strings.Contains(warnings.String(), "could not open directory") {
		// Its files would look new once it can be read, and a rewind would delete them.
		return fmt.Errorf("a folder cannot be read; allow that, or list it in .gitignore: %s", warnings.String())
	}
	l.kept = slices.Grow(l.kept, len(lines))
	for _, line := range lines {
		path, inside := strings.CutPrefix(line[len("?? "):], r.prefix)
		switch {
		case !inside || path == "":
			// The repository ignores the whole folder, so its rules are no guide.
			return o.walk(ctx, l, rules{top: o.Folder}, "")
		case line[0] == '!':
			l.ignored = append(l.ignored, below+strings.TrimSuffix(path, "/"))
		case strings.HasSuffix(path, "/"):
			if err := o.walk(ctx, l, rules{top: filepath.Join(o.Folder, below, path)}, below+path); err != nil {
				return err
			}
		default:
			l.kept = append(l.kept, below+path)
		}
	}
	return nil
}
