package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type access int

const (
	readOnly access = iota
	writable
	hidden
)

type mount struct {
	access access
	// source is set if it is not the mount's own path.
	source string
}

// view is the file system as a confined program sees it. Its keys are paths with no link in them.
type view struct {
	mounts map[string]mount
	// links are those on the way to what is shown. One in a hidden folder is made again.
	links map[string]string
}

// enclosing returns the mount that a path lies in, and where that is.
func (v *view) enclosing(path string) (string, mount) {
	for {
		if m, ok := v.mounts[path]; ok || path == filepath.Dir(path) {
			return path, m
		}
		path = filepath.Dir(path)
	}
}

func (v *view) accessAt(path string) access {
	_, m := v.enclosing(path)
	return m.access
}

func (v *view) hide(path string) {
	if target, links, err := resolve(path); err == nil && target != "/" {
		v.mounts[target] = mount{access: hidden}
		maps.Copy(v.links, links)
	}
}

// showAll refuses a path that a confined program could have redirected before this start.
func (v *view) showAll(read, write []string) error {
	paths := slices.Concat(read, write)
	targets, links := make([]string, len(paths)), make([]map[string]string, len(paths))
	for i, path := range paths {
		var err error
		if targets[i], links[i], err = resolve(path); err != nil {
			return fmt.Errorf("%w; create it, or take it off the sandbox's lists", err)
		}
		v.mounts[targets[i]] = mount{access: readOnly}
		if i >= len(read) {
			v.mounts[targets[i]] = mount{access: writable}
		}
		maps.Copy(v.links, links[i])
	}
	for i, path := range paths {
		for link := range links[i] {
			if folder, m := v.enclosing(link); m.access == writable && !strings.HasPrefix(targets[i]+"/", folder+"/") {
				return fmt.Errorf("%s leads through the link %s, which the agent can change; name %s itself if you mean it", path, link, targets[i])
			}
		}
	}
	return nil
}

// trusted resolves a path, unless it is missing or a confined program could have changed it or the way to it.
func (v *view) trusted(path string) (target string, links map[string]string, ok bool) {
	target, links, err := resolve(path)
	for link := range links {
		if v.accessAt(link) == writable {
			return "", nil, false
		}
	}
	return target, links, err == nil && v.accessAt(target) != writable
}

// reveal shows a path read-only if it lies within something hidden.
func (v *view) reveal(path string) {
	if target, links, ok := v.trusted(path); ok {
		maps.Copy(v.links, links)
		if at, m := v.enclosing(target); m.access == hidden && at != target {
			v.mounts[target] = mount{access: readOnly}
		}
	}
}

// pin makes a mount of each folder between a writable one and a mount within it. A mount cannot be renamed,
// so the program cannot move what is guarded aside and put something of its own there.
func (v *view) pin() {
	for _, path := range slices.Collect(maps.Keys(v.mounts)) {
		top, m := v.enclosing(filepath.Dir(path))
		for dir := filepath.Dir(path); m.access == writable && dir != top; dir = filepath.Dir(dir) {
			v.mounts[dir] = mount{access: writable, source: cmp.Or(m.source, top) + strings.TrimPrefix(dir, top)}
		}
	}
}

// arguments mounts each folder before what is in it.
func (v *view) arguments() (args []string) {
	v.pin()
	for _, path := range slices.Sorted(maps.Keys(v.mounts)) {
		m := v.mounts[path]
		switch info, err := os.Stat(path); {
		case path == "/":
		case m.access == readOnly:
			args = append(args, "--ro-bind", cmp.Or(m.source, path), path)
		case m.access == writable:
			args = append(args, "--bind", cmp.Or(m.source, path), path)
		case err != nil || info.IsDir():
			args = append(args, "--tmpfs", path)
		case v.accessAt(filepath.Dir(path)) != hidden:
			args = append(args, "--ro-bind", os.DevNull, path)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(v.links)) {
		if v.accessAt(link) == hidden {
			args = append(args, "--symlink", v.links[link], link)
		}
	}
	return args
}

// resolve returns a path without its links, and those links with their targets.
func resolve(path string) (target string, links map[string]string, err error) {
	if !filepath.IsAbs(path) {
		return "", nil, fmt.Errorf("%q is not an absolute path", path)
	}
	if target, err = filepath.EvalSymlinks(path); err != nil {
		return "", nil, err
	}
	links = map[string]string{}
	at, rest := "/", strings.Split(path, "/")
	for steps := 0; len(rest) > 0 && steps < 4096; steps++ {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		to, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if links[next] = to; filepath.IsAbs(to) {
			at = "/"
		}
		rest = append(strings.Split(to, "/"), rest...)
	}
	if at != target {
		return "", nil, fmt.Errorf("%s changed while it was read", path)
	}
	return target, links, nil
}
