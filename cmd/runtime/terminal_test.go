//go:build unix

package main

import (
	"bufio"
	"os"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onTerminal starts a command on a pseudo-terminal, and returns the keyboard too.
func (u *user) onTerminal(args ...string) (*running, *os.File) {
	cmd := u.command(args...)
	tty, err := pty.Start(cmd)
	require.NoError(u, err)
	u.Cleanup(func() { _ = tty.Close() })
	return &running{Cmd: cmd, t: u.T, output: bufio.NewReader(tty)}, tty
}

// typing is a command on a pseudo-terminal that writes no escape sequence.
type typing struct {
	*running
	keyboard *os.File
}

// press types, and waits for each text in turn.
func (c typing) press(keys string, texts ...string) {
	c.t.Helper()
	_, err := c.keyboard.WriteString(keys)
	require.NoError(c.t, err)
	for _, text := range texts {
		c.until(text)
	}
}

func TestATerminalIsAskedForPermission(t *testing.T) {
	u := withSession(t)
	client, keyboard := u.onTerminal("prompt", "s", "@ask")
	for _, answer := range []string{"what?\n", "Y\n"} {
		client.until("[y/n] ")
		_, err := keyboard.WriteString(answer)
		require.NoError(t, err)
	}
	assert.Contains(t, client.exits(0), "Permission was allowed.")

	client, _ = u.onTerminal("prompt", "s", "@ask")
	client.until("[y/n] ")
	u.ok("permit", "s", "deny")
	assert.Contains(t, client.exits(0), "denied by another client")

	client, keyboard = u.onTerminal("prompt", "s", "@ask")
	client.until("[y/n] ")
	_, err := keyboard.WriteString("\x03")
	require.NoError(t, err)
	client.exits(exitInterrupted)
}

func TestALateLineDoesNotAnswerTheNextRequest(t *testing.T) {
	u := withSession(t)
	client, keyboard := u.onTerminal("prompt", "s", "@run make one @and @run make two")
	client.until("[y/n] ")
	u.ok("permit", "s", "deny")
	c := typing{client.until("make two").until("[y/n] "), keyboard}

	c.press("y\n", "was not sent", "[y/n] ")
	c.press("n\n")

	assert.Contains(t, client.exits(0), "Permission was denied.")
}

func TestNoControlSequenceReachesATerminal(t *testing.T) {
	const hostile = "\x1b]0;title\a\u009b2J"
	u := withSession(t, "--permissions", "allow")
	for _, args := range [][]string{
		{"prompt", "s", "@echo " + hostile}, {"prompt", "s", "@ask " + hostile}, {"history", "s"}, {"events", "s"}, {"events", "s", "--json"},
	} {
		client, _ := u.onTerminal(args...)
		output := client.exits(0)
		assert.Contains(t, output, `\u001b]0;title\u0007\u009b2J`, args)
		assert.NotRegexp(t, "[\x1b\a\u009b]", output, args)
	}
	client, _ := u.onTerminal("list", "--"+hostile)
	assert.NotRegexp(t, "[\x1b\a\u009b]", client.exits(exitUsage))
}
