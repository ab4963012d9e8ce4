package chat

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

const (
	// inline is the length of the longest paste that is shown as it is.
	inline = 250
	// filler takes no room on the screen. It follows each wide character, as the library counts a column per character.
	filler = "\u2060"
)

// pastes holds the texts that a line cannot show. Each is a label, and then its text.
type pastes []string

// show returns text in a form that the line can hold, and that expand turns back.
func (p *pastes) show(text string) string {
	if plain(text) && utf8.RuneCountInString(text) <= inline {
		return pad(text)
	}
	return p.label(text)
}

func plain(text string) bool {
	return terminal.Line(text) == text && !strings.ContainsAny(text, filler+"\uFFFD")
}

func (p *pastes) label(text string) string {
	size := fmt.Sprintf("%d characters", utf8.RuneCountInString(text))
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > 1 {
		size = fmt.Sprintf("%d lines", lines)
	}
	label := fmt.Sprintf("[text %d: %s]", len(*p)/2+1, size)
	*p = append(*p, label, text)
	return label
}

func (p *pastes) expand(shown string) string {
	return strings.NewReplacer(*p...).Replace(strings.ReplaceAll(shown, filler, ""))
}

func pad(text string) string {
	var padded strings.Builder
	for _, r := range text {
		padded.WriteRune(r)
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			padded.WriteString(filler)
		}
	}
	return padded.String()
}
