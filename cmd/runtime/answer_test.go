//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

const answerPrompt = "/decline gives no answer): "

func TestWithNoTerminalAQuestionWaitsForAnswer(t *testing.T) {
	u := withSession(t)
	assert.Contains(t, u.fails(exitFailed, "answer", "s", "sqlite"), "no open question")
	client := u.start("prompt", "s", "@question").until("Which database?").until("runtime answer s ")
	assert.Contains(t, u.ok("list"), "asking")
	assert.Regexp(t, `question +\d+ Which database\?\n +database .*\n +postgres\n +sqlite\n`, u.ok("show", "s"))
	assert.Contains(t, u.ok(cobra.ShellCompRequestCmd, "answer", "s", ""), "database=postgres\ndatabase=sqlite\n")

	assert.Contains(t, u.fails(exitFailed, "answer", "s", "database=oracle"), "sqlite")
	u.fails(exitFailed, "answer", "s", "sqlite", "--question", "1")
	u.fails(exitUsage, "answer", "s")
	u.fails(exitUsage, "answer", "s", "sqlite", "--decline")
	u.ok("answer", "s", "sqlite")
	output := client.exits(0)
	assert.Contains(t, output, "answered by another client")
	assert.Contains(t, output, "You chose sqlite.")

	client = u.start("prompt", "s", "@question").until("runtime answer s ")
	u.ok("answer", "s", "--decline")
	assert.Contains(t, client.exits(0), "You chose nothing.")
}

func TestATerminalIsAskedAQuestionUntilTheAnswerFits(t *testing.T) {
	u := withSession(t)
	for _, args := range [][]string{{"prompt", "s", "@question"}, {"exec", "--agent", "demo", "@question"}} {
		client, keyboard := u.onTerminal(args...)
		c := typing{client.until(answerPrompt), keyboard}
		c.press("oracle\n", "does not fit", answerPrompt)
		c.press("postgres\n", "You chose postgres.")
		assert.NotContains(t, c.exits(0), "another client")
	}
}

func TestExecWithNoTerminalDeclinesAQuestionAndSaysSo(t *testing.T) {
	r := newUser(t).feed(strings.NewReader("@question"), "exec", "--agent", "demo", "-")
	assert.Equal(t, "You chose nothing.\n", r.stdout)
	assert.Contains(t, r.stderr, "declined")
}
