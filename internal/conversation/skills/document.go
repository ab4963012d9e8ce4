package skills

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

// yamlCost is how much more a byte of front matter counts, as it is slow to parse.
const yamlCost = 7

// document is a SKILL.md. Its name is empty if it gives none.
type document struct {
	name, description, body string
	userOnly                bool
	// cost is the work of reading it, in bytes, even if that failed.
	cost int
}

func load(folder, file string, l limits.Limits) (document, error) {
	text, err := readText(folder, file, l.SkillBytes)
	if err != nil {
		return document{}, err
	}
	doc, err := parse(text, l.Nesting)
	doc.cost += len(text)
	return doc, err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parse(text string, nesting int) (document, error) {
	if strings.TrimSpace(text) == "" {
		return document{}, errors.New("it is empty")
	}
	front, body, err := split(lineEnds.Replace(strings.TrimLeft(text, "\uFEFF")))
	if err != nil {
		return document{}, err
	}
	if front == "" && strings.Count(body, "\uFFFD")*4 > utf8.RuneCountInString(body) {
		return document{}, errBinary
	}
	cost := yamlCost * len(front)
	fields, err := readFront(front, nesting)
	if err != nil {
		return document{cost: cost}, err
	}
	doc := document{
		cost:        cost,
		userOnly:    !isOff(fields[userOnlyKey]),
		name:        oneLine(fields["name"]),
		description: strings.TrimSpace(printable(fields["description"])),
		body:        strings.TrimRightFunc(strings.TrimLeft(body, "\n"), unicode.IsSpace),
	}
	if doc.description == "" {
		doc.description = firstProse(body)
	}
	return doc, nil
}

// isOff is false for a mistyped value, as it is safer to hide a skill than to offer it.
func isOff(value string) bool {
	return slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(oneLine(value)))
}

// split separates the front matter, if there is any, from the body.
func split(text string) (front, body string, err error) {
	first, rest, _ := strings.Cut(strings.TrimLeftFunc(text, unicode.IsSpace), "\n")
	if !isFence(first) {
		return "", text, nil
	}
	// An indented fence may be part of a value, so it counts only if no other follows the fields.
	indented, at := -1, 0
	for line := range strings.Lines(rest) {
		if isFence(line) || strings.TrimSpace(line) == "..." {
			if indent(line) == 0 {
				return rest[:at], rest[at+len(line):], nil
			}
			if indented < 0 {
				indented = at
			}
		}
		at += len(line)
	}
	if indented < 0 {
		return "", "", errors.New(`its front matter does not end; add a line "---" after it`)
	}
	_, body, _ = strings.Cut(rest[indented:], "\n")
	return rest[:indented], body, nil
}

func isFence(line string) bool {
	line = strings.TrimSpace(line)
	return len(line) >= 3 && strings.Trim(line, "-") == ""
}

func indent(line string) int { return len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace)) }

var (
	comment = lazy.Regexp(`(?s)<!--.*?-->`)
	// notProse matches a heading, a picture or badge, a lone tag, and a line with no word in it.
	notProse  = lazy.Regexp(`^(#+(\s|$)|\[?!\[|<[^<>]*>$|[^\pL\pN]*$)`)
	underline = lazy.Regexp(`^(===+|---+)\s*$`)
)

func firstProse(body string) string {
	inCode := false
	for rest := comment().ReplaceAllString(body, ""); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		next, _, _ := strings.Cut(rest, "\n")
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			inCode = !inCode
		} else if !inCode && !notProse().MatchString(line) && !underline().MatchString(next) {
			return strings.TrimSpace(printable(strings.TrimPrefix(line, "> ")))
		}
	}
	return ""
}
