//go:build !unix

package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const noWait = 0

// statAll fills in each file's stamp.
func statAll(top string, files []indexed) error {
	for i := range files {
		info, err := os.Lstat(filepath.Join(top, files[i].Path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && isFile(info) {
			at := info.ModTime().UnixNano()
			files[i].stamp = stamp{Exists: true, Link: !info.Mode().IsRegular(), Perm: info.Mode().Perm(), Size: info.Size(), Modified: at, Changed: at}
		}
	}
	return nil
}
