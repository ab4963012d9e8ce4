package work

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns the start of a text on one line, with no control characters.
func Line(text string, size int) string {
	head := Head(text, size)
	line := head
	if !tidy(head) {
		line = strings.Join(strings.FieldsFunc(head, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	}
	if len(head) < len(text) {
		return line + "…"
	}
	return line
}

// tidy reports whether a text is ASCII words with one space between them, as most titles are.
func tidy(text string) bool {
	for i := range len(text) {
		if char := text[i]; char < ' ' || char > '~' || char == ' ' && (i == 0 || i == len(text)-1 || text[i-1] == ' ') {
			return false
		}
	}
	return true
}

// Head returns as many whole characters from the start of a text as fit in size bytes.
func Head(text string, size int) string {
	end := min(max(size, 0), len(text))
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Tail returns as many whole characters from the end of a text as fit in size bytes.
func Tail(text string, size int) string {
	start := len(text) - min(max(size, 0), len(text))
	for start > 0 && start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// joined joins the texts that are not empty.
func joined(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

// valid is for text that goes into a message, which cannot be sent with bad UTF-8 in it.
func valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
