package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// The reasons for which a program cannot be started that a user can mend.
var (
	ErrNoFolder      = errors.New("cannot be the working folder")
	ErrNoProgram     = errors.New("was not found")
	ErrNotExecutable = errors.New("is not an executable file")
)

// CheckFolder says why a program cannot work in a folder, or returns nil.
func CheckFolder(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q %w: it does not exist", dir, ErrNoFolder)
	case err != nil:
		return fmt.Errorf("%q %w: %w", dir, ErrNoFolder, errors.Unwrap(err))
	case !info.IsDir():
		return fmt.Errorf("%q %w: it is a file", dir, ErrNoFolder)
	}
	return nil
}

// Find returns the absolute path of a program, as a process with this environment and folder would find it.
func Find(name string, env []string, dir string) (string, error) {
	folders, missing := []string{""}, fmt.Errorf("the program %q %w", name, ErrNoProgram)
	if filepath.Base(name) == name {
		folders, missing = filepath.SplitList(searchPath(env)), fmt.Errorf("%w on PATH", missing)
	}
	var unusable error
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if !filepath.IsAbs(path) {
			path, _ = filepath.Abs(filepath.Join(dir, path))
		}
		// Given a path, LookPath only checks it, and on Windows tries the extensions.
		if found, err := exec.LookPath(path); err == nil {
			return found, nil
		}
		if info, err := os.Stat(path); err == nil && unusable == nil && (!info.IsDir() || folder == "") {
			unusable = fmt.Errorf("%q %w", path, ErrNotExecutable)
		}
	}
	if unusable != nil {
		return "", unusable
	}
	return "", missing
}

func searchPath(env []string) (path string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			path = value
		}
	}
	return path
}
