package docs

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var checkout = os.DirFS("../..")

// page is a Markdown file, taken apart.
type page struct {
	path string
	// prose is all that is outside the fenced blocks.
	prose  string
	blocks []block
}

// block is shell commands: those between fences, or the one in a set-up comment.
type block struct {
	line     int
	commands string
	// notRun and keepsRunning come from the comment before it.
	notRun, keepsRunning bool
}

var (
	fence      = regexp.MustCompile("^(\\s*)```+\\s*(\\w*)")
	shell      = regexp.MustCompile(`^(sh|bash|shell|console)$`)
	setUp      = regexp.MustCompile(`^\s*<!-- set-up: (.+) -->\s*$`)
	inlineCode = regexp.MustCompile("`([^`\n]+)`")
)

func pages(t *testing.T) []page {
	t.Helper()
	var all []page
	for _, pattern := range []string{"*.md", "docs/*.md", "bench/*.md", "examples/*.md", "examples/*/*.md"} {
		names, err := fs.Glob(checkout, pattern)
		require.NoError(t, err)
		for _, name := range names {
			all = append(all, readPage(t, name))
		}
	}
	require.NotEmpty(t, all)
	return all
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	text, err := fs.ReadFile(checkout, path.Clean(name))
	require.NoError(t, err)
	p, lines, previous := page{path: name}, strings.Split(string(text), "\n"), ""
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if hidden := setUp.FindStringSubmatch(line); hidden != nil {
			p.blocks = append(p.blocks, block{line: i + 1, commands: hidden[1] + "\n"})
		} else if opening := fence.FindStringSubmatch(line); opening != nil {
			b := block{line: i + 1, notRun: strings.HasPrefix(previous, "<!-- not run: "), keepsRunning: previous == "<!-- keeps running -->"}
			for i++; i < len(lines) && !fence.MatchString(lines[i]); i++ {
				b.commands += strings.TrimPrefix(lines[i], opening[1]) + "\n"
			}
			if shell.MatchString(opening[2]) {
				p.blocks = append(p.blocks, b)
			}
			previous = ""
		} else if strings.TrimSpace(line) != "" {
			p.prose += line + "\n"
			previous = strings.TrimSpace(line)
		}
	}
	return p
}
