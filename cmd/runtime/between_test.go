//go:build unix

package main

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChatAsksWhatWasOpenBeforeItBegan(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "@later @run make")
	u.start("events", "s", "--follow").until("permissionRequested")
	u.chat().shows("$ make", asksPermission).press("n\r", "Permission was denied.").leave()
}

func TestAChatOnAPipeShowsWorkBetweenItsLines(t *testing.T) {
	u := withSession(t)
	cmd := u.command("chat", "s")
	lines, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = io.WriteString(lines, "@later @echo The job is done.\n")
	require.NoError(t, err)
	client := (&running{Cmd: cmd, t: t, output: bufio.NewReader(output)}).until("is done.")
	require.NoError(t, lines.Close())
	assert.Regexp(t, `^I will do that in a second.\n+The job is done.\n$`, client.exits(0))
}

func TestWorkOutsideATurnIsShownAsWork(t *testing.T) {
	u := withSession(t, "--permissions", "deny")
	u.ok("prompt", "s", "@later @run make")
	u.start("events", "s", "--follow").until("Permission was denied.")
	assert.Contains(t, u.ok("list"), "working")
	assert.Contains(t, u.ok("show", "s"), "working outside a turn")
}

func TestClearIsAResetAndTheUserIsTold(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "MARKER-old")
	assert.Contains(t, u.feed(nil, "prompt", "s", "/clear").stderr, "was cleared")
	r := u.feed(strings.NewReader("MARKER-new\n/clear\nhello\n"), "chat", "s")
	assert.Regexp(t, `remember MARKER-new\.\n.*remember no marker\.\n$`, r.stdout)
	assert.Contains(t, r.stderr, "was cleared")
}

func TestAVerbShowsTheNoticesThatItCausedAndNoOlderOnes(t *testing.T) {
	u := newUser(t)
	// The filter adds a notice behind each new session, and so before the model is set.
	u.otherAgent(`"$0" "$@" | while read -r line; do
		printf '%s\n' "$line"
		case $line in *'"configOptions"'*'"sessionId"'*)
			id=${line#*'"sessionId":"'}
			echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"'${id%%'"'*}'","update":{"sessionUpdate":"notice","title":"Take care"}}}'
		esac
	done; exit`)
	for _, args := range [][]string{
		{"new", "s", "--agent", "other", "--model", "large"}, {"reset", "s"}, {"exec", "--agent", "other", "--model", "large", "hello"},
	} {
		assert.Equal(t, 1, strings.Count(u.feed(nil, args...).stderr, "[notice] Take care"), args)
	}
	assert.NotContains(t, u.feed(nil, "set", "s", "--permissions", "reads").stderr, "[notice]")
}
