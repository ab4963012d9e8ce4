package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// history keeps the commits that a worktree's HEAD has been at, since a rebase and a gc take them
// from the repository. Each pack is named by its number and the commits for which it was made.
type history struct {
	checkout *checkout
	dir      string
}

func (c *checkout) history() history { return history{c, filepath.Join(c.private, "commits")} }

// packs returns the names in order: each needs only the base and those before it.
func (h history) packs() []string {
	entries, _ := os.ReadDir(h.dir)
	var names []string
	for _, entry := range entries {
		if entry.Name() != halfWritten {
			names = append(names, entry.Name())
		}
	}
	return names
}

func headOf(pack string) string {
	_, head, _ := strings.Cut(pack, "-")
	return head
}

func (h history) keep(ctx context.Context, head string) error {
	packs := h.packs()
	if head == h.checkout.Base || slices.ContainsFunc(packs, func(pack string) bool { return headOf(pack) == head }) {
		return nil
	}
	known := []string{h.checkout.Base}
	for _, pack := range packs {
		known = append(known, headOf(pack))
	}
	known, err := h.present(ctx, known)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(h.checkout.private)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return pipe(func(w io.Writer) error {
		return pack(ctx, h.checkout.git, w, []string{head}, known)
	}, func(r io.Reader) error {
		return replace(root, fmt.Sprintf("%s/%08d-%s", filepath.Base(h.dir), len(packs), head), 0o600, r)
	})
}

// present returns those of the commits that the repository has.
func (h history) present(ctx context.Context, commits []string) ([]string, error) {
	out, err := h.checkout.given(strings.Join(commits, "\n")+"\n").text(ctx, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	var found []string
	for line := range strings.SplitSeq(out, "\n") {
		if id, ok := strings.CutSuffix(line, " commit"); ok {
			found = append(found, id)
		}
	}
	return found, err
}

// restore makes sure that the repository has the commits.
func (h history) restore(ctx context.Context, commits ...string) error {
	whole := func() error {
		return h.checkout.given(strings.Join(commits, "^{commit}\n")+"^{commit}\n").
			run(ctx, "rev-list", "--quiet", "--objects", "--stdin", "--not", "--branches")
	}
	if slices.Contains(commits, "") {
		return fmt.Errorf("%w: it was not taken in a worktree", ErrNoCheckpoint)
	}
	if whole() == nil {
		return nil
	}
	for _, name := range h.packs() {
		file, err := os.Open(filepath.Join(h.dir, name))
		if err != nil {
			return err
		}
		err = unpack(ctx, h.checkout.git, file)
		_ = file.Close()
		if err != nil {
			return fmt.Errorf("the session's commits cannot be brought back; fetch its base %s into the repository: %w", h.checkout.Base, err)
		}
	}
	return whole()
}

// pack writes the objects that want has and known lacks.
func pack(ctx context.Context, g git, out io.Writer, want, known []string, flags ...string) error {
	revisions := strings.Join(slices.Concat(want, []string{"--not"}, known), "\n") + "\n"
	return g.given(revisions).stream(ctx, out, append([]string{"pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset"}, flags...)...)
}

// unpack adds objects to the user's repository. Git works out their names itself, and refuses any that is malformed or incomplete.
func unpack(ctx context.Context, repo git, pack io.Reader) error {
	return repo.reading(pack).run(ctx, "index-pack", "--stdin", "--strict")
}
