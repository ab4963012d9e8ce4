//go:build unix

package workspace

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// noWait keeps a FIFO in a file's place from blocking us.
const noWait = syscall.O_NONBLOCK

// statAll fills in each file's stamp. Asking by an open folder spares the system most of each path.
func statAll(top string, files []indexed) error {
	folder, fd := "\x00", -1
	defer func() { _ = unix.Close(fd) }()
	for i := range files {
		dir, name := path.Split(files[i].Path)
		var err error
		if dir != folder {
			_ = unix.Close(fd)
			folder = dir
			fd, err = unix.Open(filepath.Join(top, dir), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		}
		var stat unix.Stat_t
		if fd >= 0 {
			err = unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		}
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			return &fs.PathError{Op: "stat", Path: files[i].Path, Err: err}
		}
		if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFREG || kind == unix.S_IFLNK {
			files[i].stamp = stamp{
				Exists: true, Link: kind == unix.S_IFLNK, Perm: fs.FileMode(stat.Mode).Perm(),
				Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino,
			}
		}
	}
	return nil
}
