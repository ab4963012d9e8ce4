//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"
)

type chatting struct {
	*running
	keyboard *os.File
}

func (u *user) chat() chatting {
	client, keyboard := u.onTerminal("chat", "s")
	return chatting{client.until("> "), keyboard}
}

// press types, and waits for each text in turn.
func (c chatting) press(keys string, texts ...string) {
	c.t.Helper()
	_, err := c.keyboard.WriteString(keys)
	require.NoError(c.t, err)
	for _, text := range texts {
		c.until(text)
	}
}

func (c chatting) leave() string {
	c.press("\x04")
	return c.exits(0)
}

func TestAChatStreamsAsksStopsAndGoesOn(t *testing.T) {
	u := withSession(t)
	c := u.chat()
	c.press("MARKER-plum\r", "remember MARKER-plum.\r\n", "> ")
	c.press("@tools 1\r", "[tool] Pretend to read", "Made 1", "> ")
	c.press("@ask\r", "[y/n] ")
	c.press("what?\r", "[y/n] ")
	c.press("y\r", "Permission was allowed.", "> ")
	c.press("@ask\r", "[y/n] ")
	u.ok("permit", "s", "deny")
	c.press("", "denied by another client", "> ")
	c.press("@ask\r", "[y/n] ")
	c.press("\x03", "interrupted", "> ")
	c.press("@wait\r", "Working")
	c.press("dropped\x03", "interrupted", "> ")
	c.press("@wait\r", "Working")
	require.NoError(t, c.Process.Signal(os.Interrupt))
	c.press("", "interrupted", "> ")
	c.press("not this\x03", "Ctrl-D leaves", "> ")
	c.press("@fail\r", "the script says to fail", "> ")
	c.press("\x1b[200~@echo one\r/reset\rthree\x1b[201~", "3 lines]")
	c.press("\r", "one\r\n/reset\r\nthree\r\n", "> ")
	c.leave()

	assert.Equal(t, strings.Fields("completed completed completed completed interrupted interrupted interrupted failed completed"), u.endings())
}

func TestAChatHasTheVerbsAsSlashCommands(t *testing.T) {
	u := withSession(t)
	u.write(filepath.Join(u.cwd, ".agents", "skills", "notes", "SKILL.md"), "Writes notes.\n\nSay MARKER-skill.")
	c := u.chat()
	c.press("MARKER-plum\r", "remember MARKER-plum.", "> ")
	c.press("/set --mode nope\r", "choose another with: /set --mode ", "> ")
	c.press("/set --mode 'plan'\r", "mode=plan", "> ")
	c.press("/reset --nope\r", "see: /reset --help", "> ")
	c.press("/reset\r", "reset s: ", "> ")
	c.press("/no\t", "/notes ")
	c.press("\r", "mode=plan effort=low, and remember MARKER-skill.", "> ")
	c.press("//reset\r", "remember MARKER-skill.", "> ")
	c.press("/help\r", "/reload-skills", "> ")
	c.press("/quit\r")
	c.exits(0)
	assert.Contains(t, u.ok("history", "s"), "): /reset\n")

	c = u.chat()
	c.press("\x1b[A\x1b[A\x1b[A", "MARKER-plum")
	c.press("\x15/delete\r")
	c.exits(0)
	u.fails(exitNoSession, "chat", "s")
}

func TestAChatJoinsTheRunInProgress(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "@ask", "--no-wait")
	client, keyboard := u.onTerminal("chat", "s")
	c := chatting{client.until("[y/n] "), keyboard}
	c.press("n\r", "Permission was denied.", "> ")
	c.leave()
}

func TestAChatGivesTheTerminalBackWhenItIsTerminated(t *testing.T) {
	u := withSession(t)
	_, untouched := u.onTerminal("events", "s", "--follow")
	want, err := term.GetState(int(untouched.Fd()))
	require.NoError(t, err)
	c := u.chat()

	require.NoError(t, c.Process.Signal(syscall.SIGTERM))

	assert.Contains(t, c.exits(exitInterrupted), "\x1b[?2004l")
	got, err := term.GetState(int(c.keyboard.Fd()))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAChatHasColourUnlessItIsUnwantedAndNoneFromTheAgent(t *testing.T) {
	u := withSession(t)
	for _, env := range []string{"NO_COLOR=", "NO_COLOR=1"} {
		u.env = append(u.env, env)
		c := u.chat()
		c.press("\x1b[200~@echo \x1b]0;title\a\x1b[201~\r", `\u001b]0;title\u0007`, "> ")
		c.press("@fail\r", "says to fail", "> ")
		output := c.leave()
		assert.NotRegexp(t, "\x1b]|\a", output)
		assert.Equal(t, env == "NO_COLOR=", strings.Contains(output, "\x1b[0m"), env)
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
