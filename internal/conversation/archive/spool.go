package archive

import (
	"bytes"
	"cmp"
	"io"
	"os"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// heldBytes is how much a spool keeps in memory, so that a small import needs no file.
const heldBytes = 4 << 20

// spool keeps bytes that are written once and then read several times.
type spool struct {
	// dir is the folder for its file, or empty for the system's.
	dir  string
	held []byte
	file *os.File
	size int64
}

func (s *spool) Write(p []byte) (n int, err error) {
	if s.file == nil && len(s.held)+len(p) <= heldBytes {
		s.held = append(s.held, p...)
		return len(p), nil
	}
	if s.file == nil {
		err = s.create()
	}
	if err == nil {
		n, err = s.file.Write(p)
		s.size += int64(n)
	}
	if err != nil {
		return n, fault.New(fault.Store, "the export cannot be kept on disk while it is checked: %v; nothing was imported, so make room there and import it again", err)
	}
	return n, nil
}

func (s *spool) create() (err error) {
	dir := cmp.Or(s.dir, os.TempDir())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp(dir, "import-"); err == nil {
		// With no name, the file ends with its process. Windows refuses, and there close removes it.
		_ = os.Remove(s.file.Name())
	}
	return err
}

func (s *spool) reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.held)
	}
	return io.MultiReader(bytes.NewReader(s.held), io.NewSectionReader(s.file, 0, s.size))
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
