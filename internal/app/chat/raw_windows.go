package chat

import (
	"os"

	"github.com/charmbracelet/x/term"
)

// rawKeys makes a console's input raw.
func rawKeys(keys *os.File) (restore func(), _ error) {
	saved, err := term.MakeRaw(keys.Fd())
	if err != nil {
		return nil, err
	}
	return func() { _ = term.Restore(keys.Fd(), saved) }, nil
}
