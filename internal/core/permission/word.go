package permission

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// word is a word of a command, without its quotes.
type word struct {
	// text has a wildcard for each part that the shell fills in.
	text string
	// open is set if that can be any words at all, and not just names of files.
	open bool
}

func (w word) literal() bool { return !strings.Contains(w.text, wild) }

func isFlag(text string) bool { return len(text) > 1 && text[0] == '-' }

func texts(words []word) []string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = w.text
	}
	return all
}

// unquoted stands before a character that the shell may expand, until the whole word is known.
const unquoted = "\x02"

var (
	braces   = lazy.Regexp(`(?s)\x02\{.*(,|\.\.).*\}`)
	brackets = lazy.Regexp(`(?s)\x02\[.*\]`)
	// In a pattern only the star is a wildcard.
	patternMarks = strings.NewReplacer(unquoted+"*", wild, unquoted, "")
	lineMarks    = strings.NewReplacer(unquoted+"*", wild, unquoted+"?", wild, unquoted, "")
)

func readWord(node *syntax.Word, inPattern bool) word {
	var text strings.Builder
	var open bool
	if node != nil {
		open = readParts(&text, node.Parts, false)
	}
	marked := text.String()
	if inPattern {
		return word{patternMarks.Replace(marked), open}
	}
	if strings.Contains(marked, unquoted) {
		// What is in brackets or braces may hold a slash, and then no glob describes it.
		open = open || braces().MatchString(marked) || strings.Contains(brackets().FindString(marked), "/")
		marked = lineMarks.Replace(brackets().ReplaceAllString(braces().ReplaceAllString(marked, wild), wild))
	}
	return word{marked, open}
}

func readParts(text *strings.Builder, parts []syntax.WordPart, quoted bool) (open bool) {
	for _, part := range parts {
		known := true
		switch part := part.(type) {
		case *syntax.Lit:
			readLiteral(text, part.Value, quoted)
		case *syntax.SglQuoted:
			if known = !part.Dollar || !strings.Contains(part.Value, `\`); known {
				text.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			open = readParts(text, part.Parts, true) || open
		default:
			known = false
		}
		if !known {
			text.WriteString(wild)
			open = true
		}
	}
	return open
}

func readLiteral(text *strings.Builder, value string, quoted bool) {
	for i := 0; i < len(value); i++ {
		c := value[i]
		switch {
		case c == '\\' && i+1 < len(value) && (!quoted || strings.IndexByte("$`\"\\", value[i+1]) >= 0):
			i++
			c = value[i]
		case quoted:
		case c == '~' && (text.Len() == 0 || i > 0 && (value[i-1] == '=' || value[i-1] == ':')):
			c = tilde[0]
		case strings.IndexByte("*?[{", c) >= 0:
			text.WriteString(unquoted)
		}
		text.WriteByte(c)
	}
}
