// Package charset turns the bytes of a file or a pipe into text.
package charset

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or UTF-16 with a byte-order mark, as UTF-8 with no mark.
// Invalid UTF-8 passes as it is, for a parser or a checksum to refuse.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// DecodeLossy is [Decode] for prose, in which invalid bytes become U+FFFD.
func DecodeLossy(r io.Reader) io.Reader { return unicode.UTF8.NewDecoder().Reader(Decode(r)) }
