package docs

import (
	"cmp"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)|(?:src|href)="([^"]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryRelativeLinkResolves(t *testing.T) {
	for _, p := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
			target, err := url.Parse(cmp.Or(found[1], found[2]))
			require.NoError(t, err, p.path)
			if target.IsAbs() {
				continue
			}
			name := p.path
			if target.Path != "" {
				name = path.Join(path.Dir(p.path), target.Path)
			}
			if _, err := fs.Stat(checkout, name); err != nil {
				t.Errorf("%s links to %s: %v", p.path, target, err)
			} else if target.Fragment != "" {
				assert.Contains(t, anchors(readPage(t, name)), target.Fragment, "%s links to %s", p.path, target)
			}
		}
	}
}

// anchors names each heading as GitHub does.
func anchors(p page) []string {
	var all []string
	for _, found := range heading.FindAllStringSubmatch(p.prose, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return all
}
