package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"
)

const (
	skillFile = "SKILL.md"
	maxDepth  = 4
	nameRunes = 128

	// These bound the search of one tree.
	mostEntries = 100_000
	mostFolders = 20_000
	mostBytes   = 128 << 20

	mostWarnings = 100
)

type scanner struct {
	*Found
	// depths is the least depth at which each folder was searched, which ends loops of links.
	depths map[string]int
	// entries and bytes are what has been read of the current tree.
	entries, bytes int
}

type folder struct {
	// path is how the user reaches it, and target is where it is.
	path, target string
	depth        int
}

// tree searches breadth first, so that a limit cuts off the deepest folders.
func (s *scanner) tree(path string, optional bool) {
	target, err := resolve(path)
	if err != nil {
		if !optional || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			s.warn(path, err)
		}
		return
	}
	s.entries, s.bytes = 0, 0
	queue := []folder{{path: path, target: target}}
	for i := 0; i < len(queue); i++ {
		if i >= mostFolders || s.entries > mostEntries || s.bytes > mostBytes {
			s.warn(path, errors.New("it is too large to search to the end; move out what is not a skill"))
			return
		}
		queue = append(queue, s.visit(queue[i])...)
	}
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// visit reads a folder's skill, if it has one, and returns the folders inside it.
func (s *scanner) visit(dir folder) []folder {
	depth, seen := s.depths[dir.target]
	if seen && depth <= dir.depth {
		return nil
	}
	s.depths[dir.target] = dir.depth
	entries, err := readDir(os.OpenFile, dir.target, mostEntries)
	if err != nil {
		s.warn(dir.path, err)
		return nil
	}
	if len(entries) == mostEntries {
		s.warn(dir.path, fmt.Errorf("only %d of its entries were searched; move out what is not a skill", mostEntries))
	}
	s.entries += len(entries)
	var inside []folder
	var file fs.DirEntry
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case strings.EqualFold(name, skillFile):
			// Capitals sort first, so SKILL.md wins over skill.md.
			if file == nil {
				file = entry
			}
		case dir.depth < maxDepth && name != ".git" && name != "node_modules":
			if child, ok := s.child(dir, entry); ok {
				inside = append(inside, child)
			}
		}
	}
	if file != nil && !seen {
		if err := s.add(dir, file); err != nil {
			s.warn(filepath.Join(dir.path, file.Name()), err)
			s.skipped[filepath.Base(dir.path)] = err
		}
	}
	return inside
}

func (s *scanner) child(dir folder, entry fs.DirEntry) (folder, bool) {
	child := folder{filepath.Join(dir.path, entry.Name()), filepath.Join(dir.target, entry.Name()), dir.depth + 1}
	// Windows reports a junction as irregular.
	if entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
		return child, entry.IsDir()
	}
	info, err := os.Stat(child.target)
	if err == nil && info.IsDir() {
		child.target, err = filepath.EvalSymlinks(child.target)
	}
	if err != nil {
		s.warn(child.path, fmt.Errorf("the link cannot be followed: %w", cause(err)))
		return child, false
	}
	return child, info.IsDir()
}

func (s *scanner) add(dir folder, entry fs.DirEntry) error {
	file := entry.Name()
	if entry.Type()&fs.ModeSymlink != 0 {
		// Managers of dotfiles link each file, and not the folder. A link to any other file could show a secret.
		if target, err := filepath.EvalSymlinks(filepath.Join(dir.target, file)); err == nil && strings.EqualFold(filepath.Base(target), skillFile) {
			dir.target, file = filepath.Dir(target), filepath.Base(target)
		}
	}
	doc, err := load(dir.target, file, s.limits)
	s.bytes += doc.cost
	if err != nil {
		return err
	}
	name := cmp.Or(doc.name, oneLine(filepath.Base(dir.path)))
	if name == "" || utf8.RuneCountInString(name) > nameRunes {
		return fmt.Errorf("its name must have 1 to %d characters", nameRunes)
	}
	// The clones let go of the rest of the file.
	found := &skill{
		name: strings.Clone(name), description: strings.Clone(doc.description), userOnly: doc.userOnly,
		folder: dir.target, file: file, path: filepath.Join(dir.path, entry.Name()),
	}
	if first := s.skills[name]; first != nil {
		if !sameFile(first.path, found.path) {
			s.note(fmt.Sprintf("the skill %q in %s hides the one in %s; rename or remove one of them", name, first.path, found.path))
		}
		return nil
	}
	s.skills[found.name] = found
	if strings.ContainsRune(name+doc.description, utf8.RuneError) {
		s.note(found.path + ": some characters could not be read; save it as UTF-8")
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (s *scanner) warn(path string, err error) {
	s.note(fmt.Sprintf("skipped %s: %v", path, cause(err)))
}

func (s *scanner) note(warning string) {
	switch {
	case len(s.Warnings) < mostWarnings:
		s.Warnings = append(s.Warnings, strings.ReplaceAll(printable(warning), "\n", " "))
	case len(s.Warnings) == mostWarnings:
		s.Warnings = append(s.Warnings, "there are more warnings; put these right to see them")
	}
}

// cause drops the path from an error, as the caller names it.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// readDir returns up to n entries, by name.
func readDir(open func(string, int, fs.FileMode) (*os.File, error), path string, n int) ([]fs.DirEntry, error) {
	dir, err := open(path, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	entries, err := dir.ReadDir(n)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}
