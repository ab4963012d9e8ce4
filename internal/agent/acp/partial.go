package acp

import (
	"io"
	"os"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/reclaim"
)

// longLine is the size from which a line waits in a file, and needs room in the runtime's budget.
const longLine = 256 << 10

// partialLine is the start of a line. Its size is not known until it ends, which it may never do. So a long
// one waits in a file, where an agent that stalls in mid-line holds no memory that others need.
type partialLine struct {
	// dir is the folder for the file, or empty for the system's temporary one.
	dir string
	// file has the first filed bytes, and rest the others.
	file  *os.File
	filed int
	rest  []byte
	// cr says that the last byte is a carriage return.
	cr bool
	// unfiled is why the rest stays in memory. A full disk or a lack of descriptors must not lose a line.
	unfiled error
}

func (p *partialLine) size() int { return p.filed + len(p.rest) }

// sizeWith does not count the CR of a CRLF.
func (p *partialLine) sizeWith(more []byte) int {
	size := p.size() + len(more)
	if len(more) == 0 && p.cr || len(more) > 0 && more[len(more)-1] == '\r' {
		size--
	}
	return size
}

func (p *partialLine) add(piece []byte) {
	if len(piece) == 0 {
		return
	}
	p.rest, p.cr = append(p.rest, piece...), piece[len(piece)-1] == '\r'
	if len(p.rest) >= longLine && p.unfiled == nil {
		p.unfiled = p.fileRest()
	}
}

func (p *partialLine) fileRest() (err error) {
	if p.file == nil {
		if p.file, err = os.CreateTemp(p.dir, "agentruntime-line-"); err != nil {
			return err
		}
		// With no name, it leaves nothing behind a crash.
		_ = os.Remove(p.file.Name())
	}
	if _, err := p.file.Write(p.rest); err != nil {
		return err
	}
	p.filed, p.rest = p.size(), p.rest[:0]
	return nil
}

// take returns all that was added and then more, in one allocation.
func (p *partialLine) take(more []byte) (string, error) {
	defer p.clear()
	reclaim.Before(p.size())
	var text strings.Builder
	text.Grow(p.size() + len(more))
	if p.filed > 0 {
		if _, err := io.CopyN(&text, io.NewSectionReader(p.file, 0, int64(p.filed)), int64(p.filed)); err != nil {
			return "", err
		}
	}
	text.Write(p.rest)
	text.Write(more)
	return text.String(), nil
}

func (p *partialLine) clear() {
	if p.file != nil {
		_ = p.file.Close()
		// Windows does not remove a file that is open.
		_ = os.Remove(p.file.Name())
	}
	*p = partialLine{dir: p.dir}
}

// keep returns a part of a line that may outlive it. A short one is copied, so that it does not hold on to the whole.
func keep(part string) string {
	if len(part) >= longLine {
		return part
	}
	return strings.Clone(part)
}
