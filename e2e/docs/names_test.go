//go:build e2e && linux

package docs

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

var (
	quotedOrComment = regexp.MustCompile(`"[^"]*"|'[^']*'|(?m:(^|\s)#.*$)|\\\n`)
	invocation      = regexp.MustCompile(`(?m)(?:^|[|;&(])\s*(?:\w+=\S*\s+)*(?:go run )?(?:\S*/)?(runtime|make) +([^|;&()<>\n]+)`)
	verbInHelp      = regexp.MustCompile(`(?m)^  ([a-z-]+) +[A-Z]`)
	flagInHelp      = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`)
	flag            = regexp.MustCompile(`--[a-z][a-z-]*`)
	target          = regexp.MustCompile(`(?m)^([a-z][a-z0-9 -]*):`)
	name            = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
)

// This reaches the commands that cannot be run: those in a sentence, and those that need an account or an editor.
func TestEveryVerbFlagAndTargetExists(t *testing.T) {
	r := rig.New(t)
	verbs := matches(verbInHelp, r.Run(t, "--help"))
	makefile, err := fs.ReadFile(checkout, "Makefile")
	require.NoError(t, err)
	targets := strings.Fields(strings.Join(matches(target, string(makefile)), " "))

	checked := 0
	for _, p := range pages(t) {
		code := matches(inlineCode, p.prose)
		for _, b := range p.blocks {
			code = append(code, b.commands)
		}
		for _, text := range code {
			for _, found := range invocation.FindAllStringSubmatch(quotedOrComment.ReplaceAllString(text, " "), -1) {
				checked++
				where, words := p.path+": "+strings.TrimSpace(found[0]), names(found[2])
				if found[1] == "make" {
					assert.Subset(t, targets, words, where)
				} else if len(words) > 0 && assert.Contains(t, verbs, words[0], where) {
					assert.Subset(t, matches(flagInHelp, r.Run(t, "help", words[0])), flag.FindAllString(found[2], -1), where)
				}
			}
		}
	}
	assert.NotZero(t, checked)
}

// names leaves out flags, the values of those that come before the verb, and placeholders such as NAME.
func names(arguments string) []string {
	words := strings.Fields(arguments)
	for len(words) > 1 && strings.HasPrefix(words[0], "--") && words[0] != "--json" {
		words = words[2:]
	}
	return slices.DeleteFunc(words, func(word string) bool { return !name.MatchString(word) })
}

func matches(pattern *regexp.Regexp, text string) []string {
	var all []string
	for _, found := range pattern.FindAllStringSubmatch(text, -1) {
		all = append(all, found[1])
	}
	return all
}
