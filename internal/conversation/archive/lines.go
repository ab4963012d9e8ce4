package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"hash"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoded gives the text as UTF-8. A header begins with "{", which shows UTF-16 even with no byte-order mark.
func decoded(r io.Reader) io.Reader {
	buffered, unmarked := bufio.NewReader(sticky(r)), encoding.Nop
	switch start, _ := buffered.Peek(2); string(start) {
	case "{\x00":
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "\x00{":
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return transform.NewReader(buffered, unicode.BOMOverride(unmarked.NewDecoder()))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// sticky repeats a reader's error, which a Peek would otherwise use up.
func sticky(r io.Reader) io.Reader {
	var err error
	return readerFunc(func(p []byte) (n int, _ error) {
		if err == nil {
			n, err = r.Read(p)
		}
		return n, err
	})
}

// lines reads a file without what editors add: blank lines, and white space round a line.
type lines struct {
	source      *bufio.Reader
	sum         hash.Hash
	number      int
	limit, room int
	buffer      []byte
}

func newLines(r io.Reader, limit int) *lines {
	return &lines{source: bufio.NewReaderSize(decoded(r), 64<<10), sum: sha256.New(), limit: limit, room: limit}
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
