package docs

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	declaredTest = regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	namedTest    = regexp.MustCompile("`(Test[A-Z]\\w+)`")
)

func TestEveryTestThatAPageNamesExists(t *testing.T) {
	declared := map[string]bool{}
	require.NoError(t, fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == "node_modules" || name == "bin" || name == ".git") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, "_test.go") {
			return nil
		}
		source, err := fs.ReadFile(checkout, name)
		for _, found := range declaredTest.FindAllSubmatch(source, -1) {
			declared[string(found[1])] = true
		}
		return err
	}))

	checked := 0
	for _, p := range pages(t) {
		for _, found := range namedTest.FindAllStringSubmatch(p.prose, -1) {
			checked++
			assert.True(t, declared[found[1]], "%s names %s", p.path, found[1])
		}
	}
	assert.NotZero(t, checked)
}
