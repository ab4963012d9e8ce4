package acp

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// escapePattern matches a terminal's control sequences, its string commands, and its short escapes.
const escapePattern = `\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]`

const (
	redacted  = "[redacted]"
	tailLines = 20
	// A shorter value is hidden only where it is a whole word, and is not looked for as part of another.
	distinctBytes = 8
)

var (
	terminalCodes = lazy.Regexp(escapePattern + `|[\x00-\x08\x0b-\x1f\x7f-\x9f]`)
	secretName    = lazy.Regexp(`(?i)key|token|secret|pass|credential|auth|cookie`)
	// These describe the machine, and their values are the words that errors are made of.
	harmlessName  = lazy.Regexp(`(?i)^(PATH|PATHEXT|HOME|(OLD)?PWD|USER(NAME|PROFILE)?|LOGNAME|HOSTNAME|SHELL|LANG(UAGE)?|LC_\w+|TZ|(COLOR)?TERM|TERM_PROGRAM|TMPDIR|TE?MP|XDG_\w+|EDITOR|VISUAL|PAGER|NO_PROXY|NODE_ENV|OS|_)$`)
	harmlessValue = lazy.Regexp(`(?i)^(true|false|yes|no|on|off|none|null|auto|debug|info|warn|error|trace)$`)
)

// redactor is the values that must not be shown.
type redactor []string

// redactor is built when there is an error to show, so that an agent at work does not pay for it.
func (c *conn) redactor() redactor {
	var r redactor
	for _, entry := range c.agent.Env {
		name, value, _ := strings.Cut(entry, "=")
		r.add(name, value)
	}
	for _, server := range c.spec.MCPServers {
		for name, value := range server.Env {
			r.add(name, value)
		}
		for name, value := range server.Headers {
			r.add(name, value)
		}
		r.addURL(server.URL)
	}
	return r
}

func (r *redactor) add(name, value string) {
	value = strings.TrimSpace(value)
	secret := secretName().MatchString(name)
	if len(value) < 3 || harmlessValue().MatchString(value) || !secret && (len(value) < 4 || harmlessName().MatchString(name) || isPath(value)) {
		return
	}
	quoted, _ := json.Marshal(value)
	*r = append(*r, value, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
	r.addURL(value)
	// A program may print one line of a key, or a token without its "Bearer".
	for part := range strings.FieldsFuncSeq(value, func(char rune) bool { return char == '\n' || char == '\r' || secret && char == ' ' }) {
		if len(part) >= distinctBytes {
			*r = append(*r, part)
		}
	}
}

func (r *redactor) addURL(address string) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return
	}
	password, _ := parsed.User.Password()
	parts := []string{password, parsed.User.String(), parsed.RawQuery}
	for _, values := range parsed.Query() {
		parts = append(parts, values...)
	}
	*r = append(*r, slices.DeleteFunc(parts, func(part string) bool { return len(part) < 4 })...)
}

// isPath reports whether a value names a file that exists, or is a list that does.
func isPath(value string) bool {
	return slices.ContainsFunc(filepath.SplitList(value), func(path string) bool {
		if !filepath.IsAbs(path) || strings.Contains(value, "://") {
			return false
		}
		_, err := os.Stat(path)
		return err == nil
	})
}

// clean removes terminal codes, and then the secrets that they may have split.
func (r redactor) clean(text string) string {
	text = terminalCodes().ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
	// Marking bytes, unlike replacing one value after another, hides all of two that overlap.
	hidden := make([]bool, len(text))
	for _, secret := range r {
		for from := 0; ; from++ {
			next := strings.Index(text[from:], secret)
			if next < 0 {
				break
			}
			from += next
			if end := from + len(secret); len(secret) >= distinctBytes || !isWordAt(text, from-1) && !isWordAt(text, end) {
				for i := from; i < end; i++ {
					hidden[i] = true
				}
			}
		}
	}
	var result strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			result.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			result.WriteString(redacted)
		}
	}
	return result.String()
}

func isWordAt(text string, i int) bool {
	return i >= 0 && i < len(text) && text[i] < unicode.MaxASCII && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}

// tail returns the last lines of stderr, fit to be shown.
func (r redactor) tail(stderr string) string {
	lines := strings.FieldsFunc(r.clean(strings.ReplaceAll(stderr, "\r", "\n")), func(char rune) bool { return char == '\n' })
	text := strings.TrimSpace(strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
	return strings.ToValidUTF8(text[max(0, len(text)-shownBytes):], "")
}
