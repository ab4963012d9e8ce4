package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

const (
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	readFlags   = os.O_RDONLY | syscall.O_NONBLOCK
	mostListing = 1000
)

var (
	errOutside = errors.New("it leads outside the skill's folder")
	errFolder  = errors.New("it is a folder")
)

type tooLarge int

func (limit tooLarge) Error() string {
	return fmt.Sprintf("it is larger than the limit of %d bytes for a skill file", int(limit))
}

// View returns a file of a skill, or the names in one of its folders. An empty path
// means its SKILL.md. No path leads out of the skill's folder, by ".." or by a link.
func (f *Found) View(name, path string) (string, error) {
	skill := f.skills[name]
	if skill == nil || skill.userOnly {
		return "", fault.New(fault.Invalid, "there is no skill %q; skills_list has their names", brief(name, nameRunes))
	}
	path = filepath.Clean(cmp.Or(path, skill.file))
	if filepath.IsAbs(path) {
		if inside, err := filepath.Rel(skill.folder, path); err == nil && filepath.IsLocal(inside) {
			path = inside
		}
	}
	if strings.EqualFold(path, skillFile) {
		path = skill.file
	}
	text, err := readText(skill.folder, path, f.limits.SkillBytes)
	if errors.Is(err, errFolder) {
		text, err = listing(skill.folder, path)
	}
	if err != nil {
		return "", unreadable(skill, path, err)
	}
	return text, nil
}

func unreadable(skill *skill, path string, err error) error {
	code := fault.Invalid
	if _, ok := errors.AsType[tooLarge](err); ok {
		code = fault.Limit
	}
	return fault.New(code, "cannot read %q in the skill %q: %v", brief(path, indexRunes), skill.name, cause(err))
}

// enter opens a skill's folder, and returns where in it a path leads. The root is
// what confines; links are followed first only because it refuses every absolute one.
func enter(folder, path string) (*os.Root, string, error) {
	if !filepath.IsLocal(path) {
		return nil, "", errOutside
	}
	target, err := filepath.EvalSymlinks(filepath.Join(folder, path))
	if err != nil {
		return nil, "", err
	}
	if path, err = filepath.Rel(folder, target); err != nil || !filepath.IsLocal(path) {
		return nil, "", errOutside
	}
	// The separator makes the open fail, and not wait, if a FIFO has taken the folder's place.
	root, err := os.OpenRoot(folder + string(filepath.Separator))
	return root, path, err
}

func readText(folder, path string, limit int) (string, error) {
	root, path, err := enter(folder, path)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	info, err := root.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return "", errFolder
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > int64(limit):
		return "", tooLarge(limit)
	}
	file, err := root.OpenFile(path, readFlags, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)))
	if err != nil {
		return "", err
	}
	return decode(data)
}

func listing(folder, path string) (string, error) {
	root, path, err := enter(folder, path)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	entries, err := readDir(root.OpenFile, path, mostListing)
	var out strings.Builder
	for _, entry := range entries {
		out.WriteString(oneLine(entry.Name()))
		if entry.IsDir() {
			out.WriteByte('/')
		}
		out.WriteByte('\n')
	}
	if len(entries) == mostListing {
		fmt.Fprintf(&out, "(only %d entries are listed)\n", mostListing)
	}
	return out.String(), err
}
