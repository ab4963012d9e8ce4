// Package archive reads and writes exports, and turns one into the log of a new session.
//
// An export is lines of JSON: a header with the format's version, each event as protobuf JSON, and
// a trailer with the SHA-256 of all lines before it, each ending in one line feed.
package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"unicode/utf16"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	formatName = "agentruntime-session"
	// formatVersion moves with the stores' format. Each format only adds to the events of the one
	// before, so one reader serves them all.
	formatVersion = 2
	trailerStart  = `{"sha256":`
)

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

func trailer(sum []byte) string { return fmt.Sprintf(`%s"%x"}`, trailerStart, sum) }

// Write exports a log. After an error the file has no trailer, so it cannot pass for a whole one.
func Write(w io.Writer, log iter.Seq2[*messages.Event, error]) error {
	file, sum := bufio.NewWriterSize(w, 64<<10), sha256.New()
	body := io.MultiWriter(file, sum)
	if err := json.NewEncoder(body).Encode(header{Format: formatName, Version: formatVersion}); err != nil {
		return err
	}
	var compact bytes.Buffer
	var line []byte
	for event, err := range log {
		if err != nil {
			return err
		}
		if event.GetPayload() == nil {
			return fault.New(fault.Invalid, "event %d was stored by a newer version; export the session with that one", event.GetSeq())
		}
		loose, err := protojson.Marshal(event)
		if compact.Reset(); err == nil {
			// This takes out the spaces that protojson varies from build to build.
			err = json.Compact(&compact, loose)
		}
		if err != nil {
			return fault.New(fault.Internal, "event %d cannot be written as JSON: %v", event.GetSeq(), err)
		}
		line = append(appendASCII(line[:0], compact.Bytes()), '\n')
		if _, err := body.Write(line); err != nil {
			return err
		}
	}
	fmt.Fprintln(file, trailer(sum.Sum(nil)))
	return file.Flush()
}

// appendASCII escapes all but ASCII in JSON. Windows PowerShell reads a program's output in the
// console's code page, and would turn any other character into different ones.
func appendASCII(to, text []byte) []byte {
	for len(text) > 0 {
		if text[0] < 0x7f {
			to, text = append(to, text[0]), text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
			const hex = "0123456789abcdef"
			to = append(to, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
		}
		text = text[size:]
	}
	return to
}
