package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// halfWritten is the name of a file until it is whole. It is fixed, so that a repeat finds what a crash left.
const halfWritten = ".agentruntime-half-written"

func besides(name string) string { return path.Join(path.Dir(name), halfWritten) }

// replace puts a whole file in place, or none.
func replace(root *os.Root, name string, perm fs.FileMode, content io.Reader) error {
	return place(root, name, func(temp string) error {
		file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(perm), file.Sync(), file.Close())
	})
}

func replaceWithLink(root *os.Root, name, target string) error {
	return place(root, name, func(temp string) error { return root.Symlink(target, temp) })
}

func place(root *os.Root, name string, create func(temp string) error) error {
	temp := besides(name)
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.RemoveAll(temp)); err != nil {
		return err
	}
	err := create(temp)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

// save replaces a file below dir, and follows no link out of it.
func save(dir, name, content string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(replace(root, name, 0o600, strings.NewReader(content)), root.Close())
}

// openRegular opens a file that someone else may have swapped for something that blocks.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|noWait, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// readSmall returns the start of a file below dir, or "" if there is none.
func readSmall(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }()
	file, _, err := openRegular(root, name)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, 16<<20))
	return strings.TrimSuffix(string(data), "\n")
}
