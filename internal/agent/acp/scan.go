package acp

import (
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/escapes"
)

// scanner checks JSON, bounds its nesting and takes it apart, all in one pass that allocates only
// for escapes. A general decoder takes a pass for each of those and for each level of a frame.
//
// After a fault every method gives nothing, so a caller checks once, at the end.
type scanner struct {
	text string
	at   int
	// room is how many more levels may be opened. It stays negative once that is passed.
	room   int
	broken bool
	// brokenAt is where the first fault lies.
	brokenAt int
}

func (s *scanner) fail() {
	if !s.broken {
		s.brokenAt = s.at
	}
	s.broken, s.at = true, len(s.text)
}

// valid reports whether the text was one value, all of which has been read.
func (s *scanner) valid() bool {
	s.peek()
	return !s.broken && s.at == len(s.text)
}

// peek passes white space, and returns the next byte or zero.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if char := s.text[s.at]; char > ' ' || char != ' ' && char != '\t' && char != '\r' && char != '\n' {
			return char
		}
	}
	return 0
}

// take passes the next byte if it is this one.
func (s *scanner) take(char byte) bool {
	found := s.peek() == char
	if found {
		s.at++
	}
	return found
}

// object starts on the next value, and reports whether it has a member to read. Any other value is
// passed. The loop is: for more := s.object(); more; more = s.more('}') { s.key(), then a value }.
func (s *scanner) object() bool {
	if s.peek() != '{' {
		s.value()
		return false
	}
	return s.open('}')
}

func (s *scanner) open(closer byte) bool {
	s.at++
	if s.room--; s.room < 0 {
		s.fail()
	} else if s.take(closer) {
		s.room++
		return false
	}
	return !s.broken
}

// more passes what follows a member or an item, and reports whether another comes.
func (s *scanner) more(closer byte) bool {
	switch {
	case s.take(','):
		return true
	case s.take(closer):
		s.room++
	default:
		s.fail()
	}
	return false
}

func (s *scanner) key() string {
	key, ok := s.str()
	if !ok || !s.take(':') {
		s.fail()
	}
	return key
}

// str returns the next value decoded, if it is a string, and passes it in any case.
func (s *scanner) str() (text string, ok bool) {
	if s.peek() != '"' {
		s.value()
		return "", false
	}
	start := s.at
	switch escaped := s.quoted(); {
	case s.broken:
		return "", false
	case escaped:
		return escapes.Decode(s.text[start+1 : s.at-1]), true
	}
	return s.text[start+1 : s.at-1], true
}

// mark returns where the next value starts, for since.
func (s *scanner) mark() int {
	s.peek()
	return s.at
}

// since returns the text that was passed since a mark, or "" if that may not be given to a parser.
func (s *scanner) since(mark int) string {
	if s.broken {
		return ""
	}
	return s.text[mark:s.at]
}

// value passes the next value, and returns it as it was written.
func (s *scanner) value() string {
	start := s.mark()
	switch s.peek() {
	case '"':
		s.quoted()
	case '{':
		for more := s.open('}'); more; more = s.more('}') {
			s.key()
			s.value()
		}
	case '[':
		for more := s.open(']'); more; more = s.more(']') {
			s.value()
		}
	default:
		s.word()
	}
	return s.since(start)
}

// word passes a number, true, false or null.
func (s *scanner) word() {
	start := s.at
	for s.at < len(s.text) && inWord(s.text[s.at]) {
		s.at++
	}
	if !gjson.Valid(s.text[start:s.at]) {
		s.fail()
	}
}

func inWord(char byte) bool {
	return 'a' <= char|0x20 && char|0x20 <= 'z' || '0' <= char && char <= '9' || char == '-' || char == '+' || char == '.'
}
