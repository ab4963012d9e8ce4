package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"github.com/agentruntime/agentruntime/internal/core/charset"
)

// lines reads a file without what editors add: blank lines, and white space round a line.
type lines struct {
	source      *bufio.Reader
	sum         hash.Hash
	number      int
	limit, room int
	buffer      []byte
}

func newLines(r io.Reader, limit int) *lines {
	return &lines{source: bufio.NewReaderSize(charset.Decode(r), 64<<10), sum: sha256.New(), limit: limit, room: limit}
}

// next returns a line that is valid until the next call.
func (l *lines) next(most int) ([]byte, error) {
	for l.buffer = l.buffer[:0]; ; {
		part, err := l.source.ReadSlice('\n')
		l.buffer = append(l.buffer, part...)
		if l.room -= len(part); l.room < 0 || len(l.buffer) > most {
			return nil, l.tooLarge()
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		l.number++
		if line := bytes.TrimSpace(l.buffer); len(line) > 0 && (err == nil || errors.Is(err, io.EOF)) {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
		l.buffer = l.buffer[:0]
	}
}

func (l *lines) add(line []byte) {
	l.sum.Write(line)
	l.sum.Write([]byte{'\n'})
}
