package permission

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Once quotes are gone, these stand for what was not quoted. No line or pattern may hold them itself.
const (
	wild  = "\x00"
	tilde = "\x01"
)

// anyDepth is "**" in a path.
const anyDepth = wild + wild

// maxWork bounds the bytes that one decision compares, to some milliseconds' worth.
const maxWork = 8 << 20

// home is what a "~" stands for.
var home, _ = os.UserHomeDir()

// match is an answer that may depend on what only the shell will know.
type match int

const (
	no match = iota
	maybe
	yes
)

// budget counts work. Once it is spent nothing matches, so nothing may be allowed.
type budget struct{ used int }

func (b *budget) spend(bytes int) bool {
	b.used += bytes + 16
	return !b.spent()
}

func (b *budget) spent() bool { return b.used > maxWork }

// glob matches text, in which only a wildcard of the pattern can stand for a wildcard.
func (b *budget) glob(pattern, text string) bool {
	if !b.spend(len(pattern) + len(text)) {
		return false
	}
	piece, pattern, more := strings.Cut(pattern, wild)
	text, ok := strings.CutPrefix(text, piece)
	if !ok || !more {
		return ok && text == ""
	}
	for ok {
		if piece, pattern, more = strings.Cut(pattern, wild); !more {
			return strings.HasSuffix(text, piece)
		}
		_, text, ok = strings.Cut(text, piece)
	}
	return false
}

// overlaps reports whether some text fits both globs.
func (b *budget) overlaps(x, y string) bool {
	xHead, _, xWild := strings.Cut(x, wild)
	yHead, _, yWild := strings.Cut(y, wild)
	if !xWild || !yWild {
		return b.glob(x, y) || b.glob(y, x)
	}
	xTail, yTail := x[strings.LastIndex(x, wild)+1:], y[strings.LastIndex(y, wild)+1:]
	return b.spend(len(x)+len(y)) &&
		(strings.HasPrefix(xHead, yHead) || strings.HasPrefix(yHead, xHead)) &&
		(strings.HasSuffix(xTail, yTail) || strings.HasSuffix(yTail, xTail))
}

// sequence matches words or folders one by one. The element gap stands for any number of them.
func (b *budget) sequence(pattern, items []string, gap string, fits func(pattern, item string) bool) bool {
	p, i, lastGap, resume := 0, 0, -1, 0
	for i < len(items) {
		switch {
		case !b.spend(0):
			return false
		case p < len(pattern) && pattern[p] == gap:
			p, lastGap, resume = p+1, p, i
		case p < len(pattern) && fits(pattern[p], items[i]):
			p, i = p+1, i+1
		case lastGap < 0:
			return false
		default:
			resume++
			p, i = lastGap+1, resume
		}
	}
	return !slices.ContainsFunc(pattern[p:], func(element string) bool { return element != gap })
}

// resolve returns the names that lead from the root to a path, with no "." or "..".
func resolve(base []string, name string) []string {
	if rest, ok := strings.CutPrefix(name, tilde); ok && (rest == "" || rest[0] == '/') {
		name = home + "/" + rest
	}
	if !filepath.IsAbs(name) && !strings.HasPrefix(name, "/") {
		name = strings.Join(base, "/") + "/" + name
	}
	return strings.FieldsFunc(path.Clean("/"+filepath.ToSlash(name)), func(c rune) bool { return c == '/' })
}

// below returns the rest of a path that is in the folder.
func below(folder, names []string) ([]string, bool) {
	if len(names) < len(folder) || !slices.Equal(folder, names[:len(folder)]) {
		return names, false
	}
	return names[len(folder):], true
}

// markTilde reads the "~" that starts a path which has not been through a shell.
func markTilde(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return tilde + name[1:]
	}
	return name
}
