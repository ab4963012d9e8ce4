package chat

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// inline is the length of the longest paste that is shown as it is.
const inline = 250

// pastes holds the texts that the editor would change, or that would fill it. Each is a label, and then its text.
type pastes []string

// show returns text in a form that the editor can hold, and that expand turns back.
func (p *pastes) show(text string) string {
	if plain(text) && utf8.RuneCountInString(text) <= inline {
		return text
	}
	size := fmt.Sprintf("%d characters", utf8.RuneCountInString(text))
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > 1 {
		size = fmt.Sprintf("%d lines", lines)
	}
	label := fmt.Sprintf("[text %d: %s]", len(*p)/2+1, size)
	*p = append(*p, label, text)
	return label
}

func plain(text string) bool { return terminal.Line(text) == text && !strings.Contains(text, "\uFFFD") }

func (p *pastes) expand(shown string) string { return strings.NewReplacer(*p...).Replace(shown) }
