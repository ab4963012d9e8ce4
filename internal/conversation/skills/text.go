package skills

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode"

	"github.com/agentruntime/agentruntime/internal/core/charset"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/messages"
)

const briefRunes = 60

var errBinary = errors.New("it is not text; save it as UTF-8")

// decode refuses a file with a zero byte, which no prose has.
func decode(data []byte) (string, error) {
	text, err := io.ReadAll(charset.DecodeLossy(bytes.NewReader(data)))
	if err != nil || bytes.ContainsRune(text, 0) {
		return "", errBinary
	}
	return string(text), nil
}

// Line returns "name — description" on one line, with the description cut to a number of characters.
func Line(skill *messages.Skill, runes int) string {
	if skill.GetDescription() == "" {
		return oneLine(skill.GetName())
	}
	return oneLine(skill.GetName()) + " — " + brief(skill.GetDescription(), runes)
}

func brief(text string, runes int) string {
	text = oneLine(text)
	count, end := 0, 0
	for i := range text {
		if count++; count == runes {
			end = i
		} else if count > runes {
			return text[:end] + "…"
		}
	}
	return text
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(printable(text)), " ")
}

// printable drops what could drive a terminal or reorder the text around it.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case unicode.IsControl(r) && unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || r == '\uFEFF' || '\u202A' <= r && r <= '\u202E' || '\u2066' <= r && r <= '\u2069':
			return -1
		}
		return r
	}, text)
}

// lookalike matches whatever a model might read as a tag of the runtime's.
var lookalike = lazy.Regexp(`<([\s\pZ\p{Cf}/]*(?i:skills|handoff)[\s\pZ\p{Cf}]*:)`)

func escape(text string) string { return lookalike().ReplaceAllString(text, "&lt;$1") }
