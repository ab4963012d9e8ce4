package acp

import (
	"strings"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/core/escapes"
)

// An agent sends the same bytes round each of its updates, whatever its order of keys. So within
// one batch, most of a line is compared with the line before, and only the rest is parsed.

// envelope is all of the last text chunk's line but its text.
type envelope struct {
	before, after       string
	nativeID, messageID string
	kind                textKind
	// plain says that more such text needs only to be passed on. Any other line may change that.
	plain bool
}

// open returns the text of a line that has this envelope.
func (e *envelope) open(line string) (string, bool) {
	if e.before == "" {
		return "", false
	}
	rest, starts := strings.CutPrefix(line, e.before)
	if !starts || !strings.HasPrefix(rest, `"`) {
		return "", false
	}
	s := scanner{text: rest}
	text, ok := s.str()
	return text, ok && strings.TrimSuffix(rest[s.at:], "\r") == e.after
}

// passText takes the leading lines that need only their text passed on, and returns the rest.
func (c *conn) passText(lines string) string {
	e := &c.batch.envelope
	for start := len(e.before); e.plain && len(lines) > start && lines[start] == '"' && lines[:start] == e.before; {
		s := scanner{text: lines, at: start}
		escaped := s.quoted()
		end := s.at + len(e.after)
		if end >= len(lines) || end > c.agent.Limits.LineBytes || lines[end] != '\n' || lines[s.at:end] != e.after {
			break
		}
		text := lines[start+1 : s.at-1]
		if escaped {
			text = escapes.Decode(repairUnicode(text))
		} else if !utf8.ValidString(text) {
			break
		}
		c.batch.addText(e.nativeID, e.kind, e.messageID, text)
		lines = lines[end+1:]
	}
	return lines
}

// wrapping is all of the last update's line but the update.
type wrapping struct {
	before, after string
	nativeID      string
	named         bool
}

// wrappingLevels is how deep an update lies in its frame.
const wrappingLevels = 2

// open fills in the frame of a line that has this wrapping. After false, the frame is spoilt.
func (w *wrapping) open(line string, nesting int, f *frame) bool {
	if w.before == "" || !strings.HasPrefix(line, w.before) {
		return false
	}
	s := scanner{text: line, at: len(w.before), room: nesting - wrappingLevels}
	f.update.scan(&s)
	f.nativeID, f.named, f.alone = w.nativeID, w.named, true
	return !s.broken && line[s.at:] == w.after
}
