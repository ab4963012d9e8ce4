package config

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/internal/core/tilde"
)

// reader turns nodes into values, and keeps the first error.
type reader struct {
	file string
	err  error
	// references are checked last, as a name may be used above its definition.
	references []func()
}

func (r *reader) fail(n *node, format string, args ...any) {
	if r.err == nil {
		r.err = fault.New(fault.Invalid, "%s:%d: %s", r.file, n.line, fmt.Sprintf(format, args...))
	}
}

// fold evens out case and spacing in a word that we define.
func fold(word string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(word, "-", " "))), "_")
}

func (r *reader) entries(n *node) []*node {
	if n.kind != unstable.Table {
		r.fail(n, "%s must be a table, such as [%s], but is %s", n.path, n.path, n.describe())
		return nil
	}
	return n.children
}

// keys holds what to do with each key that a table may have.
type keys map[string]func(*node)

func (r *reader) table(n *node, known keys) {
	seen := map[string]int{}
	for _, entry := range r.entries(n) {
		key := fold(entry.key)
		switch read := known[key]; {
		case read == nil:
			r.fail(entry, "unknown key %q; the keys here are: %s", entry.path, names(known))
		case seen[key] != 0:
			r.fail(entry, "%s is also set on line %d; keep one of them", entry.path, seen[key])
		default:
			seen[key] = entry.line
			read(entry)
		}
	}
}

func names[V any](m map[string]V) string {
	if len(m) == 0 {
		return "(none)"
	}
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}

// text takes numbers and booleans too, as people do not quote them.
func (r *reader) text(n *node) string {
	switch n.kind {
	case unstable.String, unstable.Bool:
		return n.text
	case unstable.Integer, unstable.Float:
		return strings.ReplaceAll(n.text, "_", "")
	default:
		r.fail(n, "%s must be text in quotes, but is %s", n.path, n.describe())
		return ""
	}
}

// word is text that cannot be blank, and in which outer spaces mean nothing.
func (r *reader) word(n *node) string {
	if n.kind == unstable.Bool {
		r.fail(n, "%s must be text in quotes, but is %s", n.path, n.describe())
	}
	word := strings.TrimSpace(r.text(n))
	if word == "" {
		r.fail(n, "%s is empty; give it a value, or remove it", n.path)
	}
	return word
}

func (r *reader) trimmed(n *node) string { return strings.TrimSpace(r.text(n)) }

// list reads each item. One string stands for a list of one.
func (r *reader) list(n *node, read func(*node) string) []string {
	if n.kind == unstable.String {
		return []string{read(n)}
	}
	if n.kind != unstable.Array {
		r.fail(n, `%s must be a list, such as ["a", "b"], but is %s`, n.path, n.describe())
		return nil
	}
	var items []string
	for _, item := range n.children {
		items = append(items, read(item))
	}
	return items
}

func (r *reader) dictionary(n *node, read func(*node) string) map[string]string {
	values := map[string]string{}
	for _, entry := range r.entries(n) {
		if entry.key == "" || strings.ContainsAny(entry.key, "=\x00") {
			r.fail(entry, "%q cannot be a name in %s", entry.key, n.path)
		}
		values[entry.key] = read(entry)
	}
	return values
}

func (r *reader) flag(n *node) bool {
	word := fold(n.text)
	if word != "true" && word != "false" {
		r.fail(n, "%s must be true or false", n.path)
	}
	return word == "true"
}

func (r *reader) count(n *node) int {
	base := 10
	if n.kind == unstable.Integer {
		base = 0
	}
	count, err := strconv.ParseInt(strings.TrimSpace(n.text), base, 32)
	if err != nil || count <= 0 {
		r.fail(n, "%s must be a whole number from 1 to %d", n.path, math.MaxInt32)
	}
	return int(count)
}

func (r *reader) size(n *node) int {
	if n.kind == unstable.Integer {
		return r.count(n)
	}
	size, err := humanize.ParseBytes(strings.TrimSpace(n.text))
	// The library skips commas, and so would read "1,5 MB" as 15.
	if err != nil || size == 0 || size > math.MaxInt32 || strings.Contains(n.text, ",") {
		r.fail(n, `%s must be a size above zero and under 2 GiB, such as "32 MiB" or 64000`, n.path)
	}
	return int(size)
}

var spelledUnit = lazy.Regexp(`(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?|[\s\p{Zs}]`)

func (r *reader) duration(n *node) time.Duration {
	duration, err := time.ParseDuration(spelledUnit().ReplaceAllString(strings.ToLower(n.text), "$1$2$3"))
	if err != nil || duration <= 0 {
		r.fail(n, `%s must be a time above zero with its unit, such as "90s" or "15 min"`, n.path)
	}
	return duration
}

func (r *reader) expand(n *node, path string) string {
	path, err := tilde.Expand(path)
	if err != nil {
		r.fail(n, "the ~ in %s cannot be expanded: %v", n.path, err)
	}
	return path
}

// path is relative to the file, since the server's own working folder means nothing to the user.
func (r *reader) path(n *node) string {
	path := r.expand(n, r.word(n))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.file), path)
}

// contents returns the text of the file that a path names.
func (r *reader) contents(n *node) string {
	path := r.path(n)
	text, err := read(path)
	if err != nil {
		r.fail(n, "%s cannot be read: %v", n.path, err)
	} else if !utf8.Valid(text) {
		r.fail(n, "%s names %s, which is not text; save it as UTF-8", n.path, path)
	}
	return strings.TrimSpace(string(text))
}

func (r *reader) command(n *node) []string {
	program := n
	if n.kind == unstable.Array && len(n.children) > 0 {
		program = n.children[0]
	} else if n.kind != unstable.String || len(strings.Fields(n.text)) != 1 {
		r.fail(n, `%s must be a list of the program and each argument, such as ["my-agent", "--acp"]`, n.path)
		return nil
	}
	command := r.list(n, func(word *node) string { return r.expand(word, r.text(word)) })
	if command[0] = r.word(program); filepath.Base(command[0]) != command[0] {
		command[0] = r.path(program)
	}
	return command
}
