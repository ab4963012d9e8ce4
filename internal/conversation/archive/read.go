package archive

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// MaxBytes is the size of the largest export that is imported.
	MaxBytes = 1 << 30
	// valueBytes is what a JSON object or array element takes once it is decoded, however short its text.
	valueBytes  = 96
	headerBytes = 4 << 10
)

// Read returns the events of a small export that is whole, and has at most limit bytes.
func Read(r io.Reader, limit int) (events []*messages.Event, _ error) {
	_, err := scan(r, limit, func(e *messages.Event, _ []byte) error {
		events = append(events, e)
		return nil
	})
	return events, err
}

// scan visits an export's events. They are not to be trusted until it has returned the file's checksum.
// With each comes the room that its line took, to use until visit returns.
func scan(r io.Reader, limit int, visit func(e *messages.Event, room []byte) error) (sum []byte, _ error) {
	l := newLines(r, limit)
	if h, err := l.header(); err != nil {
		return nil, err
	} else if h.Version > formatVersion {
		return nil, fault.New(fault.Invalid, "the export has format %d, and this version reads up to %d; upgrade, and import it again", h.Version, formatVersion)
	}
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
			return l.sum.Sum(nil), nil
		}
		l.add(line)
		if most := limit / 4 / valueBytes; values(line) > most {
			return nil, fault.New(fault.Limit, "line %d of the export has over %d JSON objects and array elements, and cannot be imported", l.number, most)
		}
		if unknown == nil {
			event := new(messages.Event)
			if err := protojson.Unmarshal(line, event); err != nil {
				unknown = fmt.Errorf("line %d: %.200s", l.number, err.Error())
			} else if err := visit(event, line[:0]); err != nil {
				return nil, err
			}
		}
	}
}

// Recognise returns an error if the start of a file is not that of an export, of any version.
func Recognise(start []byte) error {
	_, err := newLines(bytes.NewReader(start), MaxBytes).header()
	return err
}

func (l *lines) header() (h header, _ error) {
	line, err := l.next(headerBytes)
	switch {
	case errors.Is(err, io.EOF):
		return h, fault.New(fault.Invalid, "the file is empty; export the session again")
	case err != nil && !errors.Is(err, fault.Limit):
		return h, err
	case json.Unmarshal(line, &h) != nil || h.Format != formatName || h.Version < 1:
		return h, fault.New(fault.Invalid, "the file is not an export of a session, or its first line is damaged; give one that export wrote, saved as UTF-8")
	}
	l.add(line)
	return h, nil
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
