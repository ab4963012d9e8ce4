// Package terminal keeps other people's text from acting on a terminal or a shell.
package terminal

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// Neutralise spells out each character that could move the cursor, begin an escape sequence or
// reorder a line. It needs no memory of earlier text, so a sequence split between calls is safe too.
// The spelling is JSON's, so that JSON stays valid and keeps its meaning.
func Neutralise(text string) string {
	if printableASCII(text) {
		return text
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, acts) {
		return text
	}
	var safe strings.Builder
	for i, r := range text {
		switch {
		case r == '\r' && (i+1 == len(text) || text[i+1] == '\n'):
			// Half of a Windows line ending.
		case acts(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// printableASCII is the quick way out for most lines, of which an agent can send a flood.
func printableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

func acts(r rune) bool {
	reorders := ('\u202a' <= r && r <= '\u202e') || ('\u2066' <= r && r <= '\u2069')
	return reorders || (unicode.IsControl(r) && r != '\n' && r != '\t')
}

// Line makes text safe and puts it on one line, so that it cannot pose as a message or a column of its own.
func Line(text string) string {
	if printableASCII(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Neutralise(text))
}

var plainWord = lazy.Regexp(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Command joins words so that a POSIX shell reads back the same ones.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
