//go:build unix

package chat

import (
	"os"

	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

// rawKeys makes a terminal's input raw. Its output stays as it was, as other programs of a pipeline write there too.
func rawKeys(keys *os.File) (restore func(), _ error) {
	fd := keys.Fd()
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	restore = func() { _ = term.Restore(fd, saved) }
	raw, err := term.GetState(fd)
	if err == nil {
		raw.Oflag |= saved.Oflag & unix.OPOST
		err = term.SetState(fd, raw)
	}
	if err != nil {
		restore()
		return nil, err
	}
	return restore, nil
}
