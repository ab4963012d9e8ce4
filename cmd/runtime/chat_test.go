//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

func TestAChatOnADumbTerminalGoesALineAtATime(t *testing.T) {
	u := withSession(t)
	u.env = append(u.env, "TERM=dumb")
	u.ok("prompt", "s", "@ask", "--no-wait")
	client, keyboard := u.onTerminal("chat", "s")
	c := typing{client.until("[y/n] "), keyboard}
	c.press("n\n", "Permission was denied.", "> ")
	c.press("@wait\n", "Working")
	c.press("\x03", "interrupted", "> ")
	c.press("@later @run make\n", "command: make", "[y/n] ")
	c.press("y\n", "Permission was allowed.", "> ")
	c.press("\x04")
	assert.NotContains(t, c.exits(0), "\x1b")
}

func TestALineForAQuestionThatHasGoneIsNoMessage(t *testing.T) {
	u := withSession(t)
	u.env = append(u.env, "TERM=dumb")
	client, keyboard := u.onTerminal("chat", "s")
	c := typing{client.until("> "), keyboard}
	c.press("@question\n", "gives no answer): ")
	u.ok("answer", "s", "--decline")
	c.until("You chose nothing.").until("> ")
	c.press("sqlite\n", "the question is gone", "> ")
	c.press("@question\n", "gives no answer): ")
	c.press("\x03", "interrupted", "> ")
	c.press("hello\n", "I am a scripted agent.", "> ")
	c.press("\x04")
	c.exits(0)
	assert.Len(t, u.endings(), 3)
}

func TestAMessageTypedAheadOfAQuestionThatHasGoneIsSent(t *testing.T) {
	u := withSession(t)
	u.env = append(u.env, "TERM=dumb")
	client, keyboard := u.onTerminal("chat", "s")
	c := typing{client.until("> "), keyboard}
	c.press("@question\n@echo one\n@echo two\n", "gives no answer): ")
	u.ok("answer", "s", "--decline")
	c.until("You chose nothing.").until("two").until("> ")
	c.press("sqlite\n\x04")
	c.exits(0)
	said := u.ok("history", "s")
	assert.Contains(t, said, "@echo one")
	assert.NotContains(t, said, "sqlite")
}

func TestALateLineBetweenTwoDialogsIsNotKeptAsAMessage(t *testing.T) {
	var shown strings.Builder
	asked := &messages.QuestionAsked{Fields: []*messages.QuestionField{{Name: "name", Type: "string"}}}
	k := &keyboard{lines: make(chan string, 2), overtaken: overtaken{dialog: &questionDialog{chat.Form{Asked: asked}}}}
	k.lines <- "sqlite"
	k.lines <- "and then test it"

	k.ask(terminal.NewConsole(io.Discard, &shown), "Allow it? ")

	assert.Equal(t, []string{"and then test it"}, k.ahead)
	assert.Contains(t, shown.String(), "the question is gone")
	assert.False(t, k.overtaken.holdsAnswer(), "a line is held back once")
}

func TestAChatNeedsNoNameAndContinuesTheFoldersLatest(t *testing.T) {
	u := newUser(t)
	chat := func(lines string, args ...string) string {
		t.Helper()
		r := u.feed(strings.NewReader(lines), append([]string{"chat"}, args...)...)
		require.Zero(t, r.status, r.stderr)
		return r.stdout
	}
	assert.Contains(t, u.fails(exitNoSession, "chat", "--continue"), "runtime chat --agent")
	chat("MARKER-one", "first", "--agent", "demo")
	assert.Contains(t, chat("MARKER-two", "--agent", "demo", "--model", "large"), "model=large")
	chat("MARKER-elsewhere", "--agent", "demo", "--cwd", t.TempDir())
	u.ok("park", "first")
	assert.Contains(t, chat("hello", "--continue"), "remember MARKER-two.")

	u.ok("prompt", "first", "hello")
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(u.cwd, link))
	assert.Contains(t, chat("hello", "-c", "--cwd", link), "remember MARKER-one.")

	u.fails(exitNoSession, "chat", "--continue", "--agent", "codex")
	assert.Contains(t, u.fails(exitFailed, "chat", "--agent", "demo", "--mode", "nope"), "choose another, such as")
	for _, args := range [][]string{{"chat"}, {"chat", "first", "--continue"}, {"chat", "first", "--model", "large"}, {"chat", "-c", "--worktree"}} {
		u.fails(exitUsage, args...)
	}
}

func TestAChatOnAPipeTakesALineAtATime(t *testing.T) {
	u := withSession(t)
	r := u.feed(strings.NewReader("\ufeff@echo one\r\n\r\n/set --model large\r\n@echo two"), "chat", "s")
	assert.Equal(t, result{0, "one\ntwo\n", "set s: agent=demo model=large mode=ask effort=low permissions=ask\n"}, r)

	r = u.feed(strings.NewReader("@fail\n/prompt -\n@echo three\n/quit\n@echo never\n"), "chat", "s")
	assert.Equal(t, exitFailed, r.status)
	assert.Equal(t, "three\n", r.stdout)

	u.otherAgent("true")
	assert.Contains(t, u.feed(strings.NewReader("/switch other"), "chat", "s").stderr, "agent=other")
}
