package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// guardRepositories makes every .git in the working folder read-only.
func (v *view) guardRepositories(ctx context.Context, top string) error {
	top, _, err := resolve(top)
	if err != nil {
		return err
	}
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case ctx.Err() != nil || entry == nil:
			return ctx.Err()
		case entry.Name() == ".git" && entry.Type()&fs.ModeSymlink != 0:
			return fmt.Errorf("%s is a link, which cannot be guarded; replace it with what it leads to", path)
		case entry.Name() == ".git":
			v.mounts[path] = mount{access: readOnly}
			if entry.IsDir() {
				return fs.SkipDir
			}
			if entry.Type().IsRegular() {
				v.guardLinked(path)
			}
		case entry.IsDir() && (entry.Name() == "node_modules" || v.accessAt(path) != writable):
			return fs.SkipDir
		}
		return nil
	})
}

// guardLinked guards the git folder that a .git file names. A hidden one is shown only if it names
// the file in return, since the file may be the agent's work.
func (v *view) guardLinked(file string) {
	gitDir := pathIn(file, "gitdir: ")
	if gitDir == "" || missing(filepath.Join(gitDir, "HEAD")) {
		return
	}
	mutual := pathIn(filepath.Join(gitDir, "gitdir"), "") == file
	for _, dir := range []string{gitDir, pathIn(filepath.Join(gitDir, "commondir"), "")} {
		if dir != "" && v.accessAt(dir) == writable {
			v.mounts[dir] = mount{access: readOnly}
			mutual = false
		} else if mutual {
			v.reveal(dir)
		}
	}
}

// pathIn returns the path that one of git's one-line files holds, or "".
func pathIn(file, prefix string) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	data, _ := os.ReadFile(file)
	path, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	if !ok || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	path, _, _ = resolve(path)
	return path
}

// lend shows the user's repository read-only, with a private git folder in place of the worktree's own.
func (v *view) lend(w Worktree) error {
	repository, links, err := resolve(w.Repository)
	if err != nil {
		return err
	}
	maps.Copy(v.links, links)
	gitDir, _, err := resolve(w.GitDir)
	if err != nil {
		return err
	}
	private, _, err := resolve(w.Private)
	if err != nil {
		return err
	}
	v.mounts[repository] = mount{access: readOnly}
	v.mounts[filepath.Dir(gitDir)] = mount{access: hidden}
	for name, access := range map[string]access{
		".": writable, "config": readOnly, "hooks": readOnly, "packed-refs": readOnly, "objects/info": readOnly, "info": readOnly,
		"refs": readOnly, filepath.Dir("refs/heads/" + w.Branch): writable,
	} {
		source := filepath.Join(private, name)
		if target, _, err := resolve(source); err != nil || target != source {
			return fmt.Errorf("%s is missing or is a link", source)
		}
		v.mounts[filepath.Join(gitDir, name)] = mount{access: access, source: source}
	}
	if hooks, _, ok := v.trusted(filepath.Join(repository, "hooks")); ok {
		v.mounts[filepath.Join(gitDir, "hooks")] = mount{access: readOnly, source: hooks}
	}
	return nil
}
