package workspace

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// parents yields the folders above a path, from the top down.
func parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if path[i] == '/' && !yield(path[:i]) {
				return
			}
		}
	}
}

// pathSet holds files, and folders with all that is in them.
type pathSet map[string]bool

func setOf(paths []string) pathSet {
	set := make(pathSet, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

func (s pathSet) covers(path string) bool {
	for parent := range parents(path) {
		if s[parent] {
			return true
		}
	}
	return s[path]
}

// writable reports whether a path stays in its folder and out of .git, however a file system spells that.
func writable(path string) bool {
	for name := range strings.SplitSeq(filepath.ToSlash(path), "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
		if first := name[0]; first != '.' && first != 'g' && first != 'G' && first <= unicode.MaxASCII {
			continue
		}
		name = strings.TrimRight(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return r
		}, name), ". ")
		if strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1") {
			return false
		}
	}
	return true
}

func isFile(info fs.FileInfo) bool { return info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0 }

// look follows no link. It returns what is at a path, or else the parent that is no folder, or nothing.
func look(root *os.Root, path string) (at string, info fs.FileInfo, err error) {
	at = path
	for parent := range parents(path) {
		if info, err := root.Lstat(parent); err != nil || !info.IsDir() {
			at = parent
			break
		}
	}
	if info, err = root.Lstat(at); errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	}
	return at, info, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// removeAll also removes read-only folders, such as a module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
