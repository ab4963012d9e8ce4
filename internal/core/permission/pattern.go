package permission

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

const maxPattern = 4096

// rule is a pattern that has been read. An allow rule has one kind, unless it is "*".
// A deny rule that states no kind has each kind that it can be read as.
type rule struct {
	pattern string
	line    string
	command *command
	path    *pathPattern
	tool    string
}

// pathPattern is the part of a rule that is for paths.
type pathPattern struct {
	glob string
	// access is empty if the rule is for every use of the path.
	access string
}

var (
	prefixed = lazy.Regexp(`(?s)^([a-z]+):(.*)$`)
	// Other programs write an MCP tool as mcp__SERVER__TOOL.
	foreignTool = lazy.Regexp(`^mcp__(\S+?)(?:__(\S+))?$`)
	programName = lazy.Regexp(`^([^/]+|.*bin/[^/*]+)$`)
	globMarks   = strings.NewReplacer(`\\`, `\`, `\*`, `*`, `*`, wild)
	globEscapes = strings.NewReplacer(`\`, `\\`, `*`, `\*`)
)

// Validate says what is wrong with a pattern, or returns nil.
func Validate(pattern string) error {
	if _, err := parseRule(pattern, false); err != nil {
		return fmt.Errorf("the rule %.80q %w", pattern, err)
	}
	return nil
}

func parseRule(pattern string, denies bool) (rule, error) {
	r := rule{pattern: pattern}
	switch {
	case len(pattern) > maxPattern:
		return r, fmt.Errorf("has %d bytes, and the limit is %d; shorten it with a *", len(pattern), maxPattern)
	case !utf8.ValidString(pattern) || strings.ContainsFunc(pattern, isControl):
		return r, errors.New("holds a control character or is not UTF-8; type it again")
	}
	kind, text := split(pattern)
	if text == "" {
		return r, errors.New(`is empty; give a command such as "go test *", a path such as "src/**", or "mcp:SERVER/TOOL"`)
	}
	var err error
	switch kind {
	case "":
		err = r.guess(text, denies)
	case "line":
		r.line = text
	case "cmd":
		r.command, err = parseCommand(text)
	case "path":
		r.path = &pathPattern{glob: pathGlob(text)}
	case "read", "edit", "delete", "move":
		r.path = &pathPattern{glob: pathGlob(text), access: kind}
	case "mcp":
		if r.tool = globMarks.Replace(text); !strings.Contains(text, "/") {
			r.tool += "/" + wild
		}
	default:
		err = fmt.Errorf("starts with the unknown kind %.20q; the kinds are cmd, line, path, read, edit, delete, move and mcp", kind)
	}
	return r, err
}

func split(pattern string) (kind, text string) {
	text = strings.Trim(pattern, " \t\n")
	if found := prefixed().FindStringSubmatch(text); found != nil {
		return found[1], strings.TrimLeft(found[2], " \t\n")
	}
	if found := foreignTool().FindStringSubmatch(text); found != nil {
		return "mcp", strings.TrimSuffix(found[1]+"/"+found[2], "/")
	}
	return "", text
}

// guess reads a pattern that states no kind.
func (r *rule) guess(text string, denies bool) (err error) {
	first, _, spaced := strings.Cut(strings.ReplaceAll(text, "\t", " "), " ")
	asPath := &pathPattern{glob: pathGlob(text)}
	switch {
	case text == "*":
		r.command, r.path, r.tool = &command{words: []word{{text: wild}}}, &pathPattern{glob: "/" + anyDepth}, wild
		return nil
	case !spaced && strings.ContainsAny(text, "/.*~"):
		// A program is denied by its last name alone, so "secrets/*" must not count as one.
		if r.path = asPath; denies && programName().MatchString(text) {
			r.command, _ = parseCommand(text) // It is a good path even if it is no command.
		}
	default:
		if r.command, err = parseCommand(text); denies && (!spaced || strings.Contains(first, "/")) {
			r.path = asPath
		}
	}
	if denies && !spaced {
		if r.tool = globMarks.Replace(text); !strings.Contains(text, "/") {
			r.tool = wild + "/" + r.tool
		}
	}
	return err
}

func pathGlob(text string) string {
	glob := markTilde(globMarks.Replace(text))
	if strings.HasSuffix(glob, "/") {
		glob += anyDepth
	}
	return glob
}

// floats reports whether the pattern is for a name in any folder.
func (p *pathPattern) floats() bool {
	return !strings.Contains(p.glob, "/") && !slices.Contains([]string{".", "..", tilde}, p.glob) || strings.HasPrefix(p.glob, anyDepth+"/")
}

func parseCommand(text string) (*command, error) {
	file, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf(`is not a command (%w); quote it as in a shell, or start a path with "path:"`, err)
	}
	if len(file.Stmts) == 1 {
		statement := file.Stmts[0]
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok && int(call.Pos().Offset()) == 0 && int(call.End().Offset()) == len(text) {
			if c := readCommand(call, true); len(statement.Redirs) == 0 && len(c.words) > 0 && !anyOpen(c.words) && !anyOpen(c.env) {
				return &c, nil
			}
		}
	}
	return nil, errors.New(`is not one plain command; give each command a rule of its own, or match a whole line exactly with "line:"`)
}
