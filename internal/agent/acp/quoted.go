package acp

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/core/escapes"
)

// quoted passes a string, and reports whether it has escapes.
func (s *scanner) quoted() (escaped bool) {
	text := s.text
	for at := escapes.PlainEnd(text, s.at+1); at < len(text); at = escapes.PlainEnd(text, at) {
		if text[at] == '"' {
			s.at = at + 1
			return escaped
		}
		_, size := escapes.Next(text[at:])
		if size == 0 {
			break
		}
		at, escaped = at+size, true
	}
	s.fail()
	return false
}

// repairUnicode turns invalid bytes, and escapes of lone surrogates, into U+FFFD. Doing it to the
// whole line covers the JSON that is kept as it came, as well as every string that is decoded.
func repairUnicode(line string) string {
	if !utf8.ValidString(line) {
		line = strings.ToValidUTF8(line, "\uFFFD")
	}
	var repaired []byte
	for at := 0; at < len(line); {
		next := strings.IndexByte(line[at:], '\\')
		if next < 0 {
			break
		}
		at += next
		char, size := escapes.Next(line[at:])
		if utf16.IsSurrogate(char) {
			if repaired == nil {
				repaired = []byte(line)
			}
			copy(repaired[at:], `\ufffd`)
		}
		at += max(size, 1)
	}
	if repaired != nil {
		return string(repaired)
	}
	return line
}
