package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// MaxBytes bounds the memory that the events of an import take, since they are stored in one commit.
	MaxBytes = 1 << 30
	// valueBytes is what a JSON object or array element takes once it is decoded, however short its text.
	valueBytes  = 96
	headerBytes = 4 << 10
)

// Read returns the events of an export that is whole, and whose events take at most limit bytes.
func Read(r io.Reader, limit int) ([]*messages.Event, error) {
	l := &lines{source: bufio.NewReaderSize(decoded(r), 64<<10), sum: sha256.New(), limit: limit, room: limit}
	if err := l.header(); err != nil {
		return nil, err
	}
	var events []*messages.Event
	// unknown waits for the checksum, which tells a newer version's line from a damaged one.
	var unknown error
	for {
		line, err := l.next(l.room)
		switch {
		case errors.Is(err, io.EOF):
			return nil, damaged("it is cut short, and lacks the checksum of its last line")
		case err != nil:
			return nil, err
		case bytes.HasPrefix(line, []byte(trailerStart)):
			if err := l.finish(line); err != nil {
				return nil, err
			}
			if unknown != nil {
				return nil, fault.New(fault.Invalid, "the export holds what this version does not know (%v); upgrade, and import it again", unknown)
			}
			return events, nil
		}
		l.add(line)
		if l.room -= valueBytes * values(line); l.room < 0 {
			return nil, l.tooLarge()
		}
		if unknown == nil {
			event := new(messages.Event)
			if err := protojson.Unmarshal(line, event); err != nil {
				unknown = fmt.Errorf("line %d: %.200s", l.number, err.Error())
			}
			events = append(events, event)
		}
	}
}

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

func (l *lines) header() error {
	line, err := l.next(headerBytes)
	var h header
	switch {
	case errors.Is(err, io.EOF):
		return fault.New(fault.Invalid, "the file is empty; export the session again")
	case err != nil && !errors.Is(err, fault.Limit):
		return err
	case json.Unmarshal(line, &h) != nil || h.Format != formatName || h.Version < 1:
		return fault.New(fault.Invalid, "the file is not an export of a session, or its first line is damaged; give one that export wrote")
	case h.Version > formatVersion:
		return fault.New(fault.Invalid, "the export has format %d, and this version reads up to %d; upgrade, and import it again", h.Version, formatVersion)
	}
	l.add(line)
	return nil
}

func (l *lines) finish(line []byte) error {
	if string(line) != trailer(l.sum.Sum(nil)) {
		return damaged("its checksum does not match")
	}
	switch _, err := l.next(headerBytes); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil && !errors.Is(err, fault.Limit):
		return err
	}
	return damaged("more follows its last line, and a file holds one session")
}

func (l *lines) tooLarge() error {
	return fault.New(fault.Limit, "the export is over the limit of %d MiB for an import; move a session of this size with a backup", l.limit>>20)
}

func damaged(format string, args ...any) error {
	return fault.New(fault.Invalid, "the export is damaged: %s; nothing was imported, so copy or export it again", fmt.Sprintf(format, args...))
}

// values counts a line's objects, and the elements of its arrays.
func values(line []byte) (n int) {
	quoted, inArray := false, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[':
			inArray = true
		case c == '{', c == ',' && inArray:
			n++
		}
	}
	return n
}
