package workspace

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Plan is a rewind that has not been carried out. Only From and To are needed to apply it.
type Plan struct {
	// From is the folder as it was found, and To as it will be.
	// To get the folder back afterwards, plan to undo Turn{Before: From, After: To}.
	From, To Checkpoint
	// Paths is what will change.
	Paths []string
	// Edited names what someone else has changed since or between the turns, and the plan would
	// overwrite: paths, and "branch NAME" for commits. Apply such a plan only if the user insists.
	Edited []string
	// Left names paths that the turns changed, but that stay as they are for an ignored file's sake.
	Left []string
}

// undo follows one value through the turns.
type undo[T comparable] struct {
	// first is what the first turn to change it found, and last what the last one left.
	first, last T
	// between says that someone else changed it between two turns.
	between bool
}

func (u *undo[T]) then(before, after T) *undo[T] {
	if u == nil {
		return &undo[T]{first: before, last: after}
	}
	return &undo[T]{first: u.first, last: after, between: u.between || before != u.last}
}

func (u *undo[T]) edited(now T) bool { return u.between || now != u.last && now != u.first }

// Plan works out how to undo the turns, which are given oldest first. now must be a fresh
// checkpoint. Nothing in the folder changes.
func (w Workspace) Plan(ctx context.Context, turns []Turn, now Checkpoint) (Plan, error) {
	o, err := w.open(ctx)
	if err != nil {
		return Plan{}, err
	}
	defer o.close()
	root, err := os.OpenRoot(w.Folder)
	if err != nil {
		return Plan{}, err
	}
	defer func() { _ = root.Close() }()
	p := planner{root: root, files: map[string]*undo[version]{}, want: map[string]version{}, edited: pathSet{}, left: pathSet{}}
	if err := p.follow(ctx, o.store, turns, now); err != nil {
		return Plan{}, err
	}
	if err := p.decide(); err != nil {
		return Plan{}, err
	}
	plan := Plan{From: now, Paths: slices.Sorted(maps.Keys(p.want)), Edited: slices.Sorted(maps.Keys(p.edited)), Left: slices.Sorted(maps.Keys(p.left))}
	head := p.now.head()
	if p.head != nil && o.checkout != nil {
		if p.head.edited(head) {
			plan.Edited = append(plan.Edited, "branch "+w.Worktree.Branch)
		}
		head = p.head.first
		if err := o.checkout.history().restore(ctx, head); err != nil {
			return Plan{}, err
		}
	}
	plan.To, err = o.store.derive(ctx, now, func(e editor) error {
		e.setHead(head)
		for _, path := range plan.Paths {
			e.remove(path)
		}
		for _, path := range plan.Paths {
			if p.want[path].exists() {
				e.put(path, p.want[path])
			}
		}
		return nil
	})
	return plan, err
}

type planner struct {
	root  *os.Root
	now   *contents
	files map[string]*undo[version]
	head  *undo[string]

	want         map[string]version
	edited, left pathSet
}

// follow notes what each turn changed.
func (p *planner) follow(ctx context.Context, s store, turns []Turn, now Checkpoint) error {
	c, err := s.contents(ctx, now)
	if err != nil {
		return err
	}
	for _, turn := range turns {
		if _, err := c.moveTo(ctx, turn.Before); err != nil {
			return err
		}
		head, ignored := c.head(), c.ignored
		was, err := c.moveTo(ctx, turn.After)
		if err != nil {
			return err
		}
		if c.head() != head {
			p.head = p.head.then(head, c.head())
		}
		for path, before := range was {
			if !before.exists() && ignored.covers(path) {
				p.left[path] = true // It may have been there all along.
			} else {
				p.files[path] = p.files[path].then(before, c.version(path))
			}
		}
	}
	p.now = c
	_, err = c.moveTo(ctx, now)
	return err
}

func (p *planner) decide() error {
	paths := slices.Sorted(maps.Keys(p.files))
	for _, path := range paths {
		u, now := p.files[path], p.now.version(path)
		if p.left[path] && (now.exists() || !u.first.exists()) {
			continue
		}
		if now == u.first {
			if !now.exists() && p.now.ignored.covers(path) && exists(filepath.Join(p.root.Name(), path)) {
				p.left[path] = true
			}
			continue
		}
		if p.want[path] = u.first; u.edited(now) {
			p.edited[path] = true
		}
	}
	for _, path := range paths {
		if !p.want[path].exists() {
			continue
		}
		obstacles, err := inTheWay(p.root, path)
		if err != nil {
			return err
		}
		// A later turn's file cannot come back where an earlier turn's folder does, or the reverse.
		blocked := slices.ContainsFunc(slices.Collect(parents(path)), func(parent string) bool { return p.want[parent].exists() })
		if blocked || slices.ContainsFunc(obstacles, func(other string) bool { return !p.now.version(other).exists() || other != path && p.left[other] }) {
			p.left[path] = true
			delete(p.want, path)
			delete(p.edited, path)
			continue
		}
		delete(p.left, path)
		for _, other := range obstacles {
			if want, planned := p.want[other]; other != path && (!planned || want.exists()) {
				p.want[other], p.edited[other] = version{}, true
			}
		}
	}
	return nil
}

// inTheWay lists all but folders that must go before a file can be written: at its path, above it or below it.
func inTheWay(root *os.Root, path string) ([]string, error) {
	at, info, err := look(root, path)
	if info == nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{at}, nil
	}
	var found []string
	err = filepath.WalkDir(filepath.Join(root.Name(), path), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			name, err = filepath.Rel(root.Name(), name)
			found = append(found, filepath.ToSlash(name))
		}
		return err
	})
	return found, err
}
