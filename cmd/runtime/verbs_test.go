//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/app/chat"
)

func verbs() []*cobra.Command {
	return slices.DeleteFunc(newApp(nil, io.Discard, io.Discard).verbsFor(nil).Commands(), func(verb *cobra.Command) bool { return verb.Hidden })
}

func TestEveryVerbHasExamplesThatParseAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	commands := regexp.MustCompile(`(?m)(?:^ *|[|(&=] *|\S+=\S+ )runtime ((?:"[^"]*"|[^|>&)#\n])+)`)
	for _, verb := range verbs() {
		assert.Contains(t, verb.Example, "runtime "+verb.Name())
		for _, match := range commands.FindAllStringSubmatch(strings.ReplaceAll(verb.Example, "\\\n", ""), -1) {
			words, err := chat.Split(match[1])
			require.NoError(t, err, match[0])
			found, rest, err := newApp(nil, io.Discard, io.Discard).verbsFor(nil).Find(words)
			require.NoError(t, err, match[0])
			require.NoError(t, found.ParseFlags(rest), match[0])
			require.NoError(t, found.ValidateArgs(found.Flags().Args()), match[0])
		}
		assert.True(t, regexp.MustCompile("`"+verb.Name()+"[ `]").Match(manual), "docs/cli.md lacks %s", verb.Name())
	}
}

func TestEveryVerbCompletesSessionsAgentsAndProfiles(t *testing.T) {
	u := newUser(t)
	u.write(u.home.Config(), "[agents.mine]\ncommand = ['mine']\n[profiles.review]\nagent = 'demo'\n[checks.tests]\ncommand = 'make test'\n")
	u.ok("new", "fix ci", "--agent", "demo")
	u.ok("fork", "fix ci", "other", "--label", "team=a")
	complete := func(words ...string) string {
		offered, _, _ := strings.Cut(u.ok(append([]string{cobra.ShellCompRequestCmd}, words...)...), ":4\n")
		return offered
	}
	for _, verb := range verbs() {
		if strings.HasPrefix(verb.Use, verb.Name()+" NAME") && verb.Name() != "new" {
			assert.Equal(t, "fix ci\n", complete(verb.Name(), "f"), verb.Name())
		}
		if verb.Flags().Lookup("agent") != nil {
			assert.Equal(t, "claude\ncline\ncodex\ncopilot\ndemo\ngemini\nkilo\nmine\nopencode\nqwen\n", complete(verb.Name(), "--agent", ""), verb.Name())
		}
		if verb.Flags().Lookup("profile") != nil {
			assert.Equal(t, "review\n", complete(verb.Name(), "--profile", ""), verb.Name())
		}
	}
	assert.Equal(t, "allow\ndeny\n", complete("permit", "other", ""))
	assert.Equal(t, "ask\nauto\n", complete("set", "fix ci", "--mode", "a"))
	assert.Equal(t, "other\n", complete("delete", "fix ci", ""))
	assert.Equal(t, "other\n", complete("wait", "fix ci", ""))
	assert.Contains(t, complete("list", "--state", ""), "asking\n")
	assert.Equal(t, "team\n", complete("set", "other", "--unlabel", ""))
	assert.Equal(t, "tests\n", complete("exec", "--until", ""))
	assert.Empty(t, complete("new", ""))
	u.fails(exitUsage, "completion", "nope")
	u.fails(exitUsage, "help", "nope")
}

func TestEveryVerbThatStartsAnAgentShowsProgressOnATerminalOnly(t *testing.T) {
	u := newUser(t)
	program, err := os.Executable()
	require.NoError(t, err)
	gate := u.fifo()
	u.write(u.home.Config(), fmt.Sprintf("[agents.slow]\ncommand = ['sh', '-c', 'cat $0; exec \"$@\"', %q, %q, %q, %q]\n",
		gate, program, demoAgentVerb, t.TempDir()))
	u.ok("new", "other", "--agent", "demo")
	for _, args := range [][]string{
		{"new", "s", "--agent", "slow"}, {"reset", "s", "--restart"}, {"prompt", "s", "hi"},
		{"exec", "--agent", "slow", "hi"}, {"switch", "other", "--agent", "slow"},
	} {
		client, _ := u.onTerminal(args...)
		client.until(" starting ")
		require.NoError(t, os.WriteFile(gate, nil, 0))
		assert.Regexp(t, `\ds\)\r +\r`, client.exits(0), "the line is erased")
		assert.NotContains(t, string(client.seen), "\x1b")
		u.ok("park", "s")
	}
	client := u.start("prompt", "s", "@echo hi")
	require.NoError(t, os.WriteFile(gate, nil, 0))
	assert.Equal(t, "hi\n", client.exits(0))
}

func TestAVerbIsMadeAloneUnderItsOwnName(t *testing.T) {
	a := newApp(nil, io.Discard, io.Discard)
	for _, g := range a.groups() {
		for _, v := range g.verbs {
			made := a.verbsFor([]string{v.name}).Commands()
			require.Len(t, made, 1)
			require.Equal(t, v.name, made[0].Name())
		}
	}
}
