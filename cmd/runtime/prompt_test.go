//go:build unix

package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStdoutHoldsTheReplyAlone(t *testing.T) {
	u := withSession(t)
	assert.Equal(t, "a\x1b[1m\r\n b\n", u.ok("prompt", "s", "@echo a\x1b[1m\r\n b"))
	assert.Equal(t, "ends\n", u.ok("prompt", "s", "@echo ends\n"))
	assert.Equal(t, "caf\uFFFD\n", u.ok("prompt", "s", "@echo caf\xe9"))
	assert.Equal(t, "piped\n", u.feed(strings.NewReader("\ufeff@echo piped"), "prompt", "s", "-").stdout)

	r := u.feed(nil, "prompt", "s", "@tools 3000")
	assert.Equal(t, "Made 3000 tool calls.\n", r.stdout)
	assert.Equal(t, 3000, strings.Count(r.stderr, "[tool] Pretend to read"))

	lines := strings.Split(strings.TrimSpace(u.ok("prompt", "s", "@echo hi", "--json")), "\n")
	assert.Contains(t, lines[0], `"userMessage":{"text":"@echo hi"}`)
	assert.Contains(t, lines[len(lines)-1], `"status":"RUN_STATUS_COMPLETED"`)
}

func TestExitStatusSaysHowTheRunEnded(t *testing.T) {
	u := withSession(t)
	assert.Contains(t, u.fails(exitFailed, "prompt", "s", "@fail"), "the script says to fail")
	u.fails(exitTimedOut, "prompt", "s", "@wait", "--timeout", "50ms")
	assert.Contains(t, u.fails(exitNoSession, "prompt", "nobody", "hello"), `"nobody"`)

	client := u.working()
	u.fails(exitTimedOut, "prompt", "s", "queued", "--timeout", "1ms")
	u.ok("stop", "s")
	client.exits(exitInterrupted)
}

func TestCtrlCStopsItsOwnRunAlone(t *testing.T) {
	u := withSession(t)
	first := u.working()
	queued := u.start("prompt", "s", "never sent", "--json").until("userMessage")
	require.NoError(t, queued.Process.Signal(os.Interrupt))
	queued.exits(exitInterrupted)
	assert.Equal(t, []string{"cancelled"}, u.endings())

	require.NoError(t, first.Process.Signal(os.Interrupt))
	first.exits(exitInterrupted)
	assert.Equal(t, []string{"cancelled", "interrupted"}, u.endings())
}

func TestAClosedStdoutDoesNotStopTheRun(t *testing.T) {
	u := withSession(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer func() { _ = writer.Close() }()
	for _, args := range [][]string{{"prompt", "s", "@tools 500", "--json"}, {"events", "s", "--follow"}} {
		cmd := u.command(args...)
		cmd.Stdout = writer
		require.NoError(t, cmd.Run())
	}
	assert.Equal(t, []string{"completed"}, u.endings())
}

func TestAKeyGivesTheSameRun(t *testing.T) {
	u := withSession(t)
	run := u.ok("prompt", "s", "@echo once", "--key", "k", "--no-wait")
	assert.Regexp(t, `^\d+\n$`, run)
	assert.Equal(t, "once\n", u.ok("prompt", "s", "@echo once", "--key", "k"))
	assert.Equal(t, run, u.ok("prompt", "s", "@echo once", "--key", "k", "--no-wait"))
	u.fails(exitFailed, "prompt", "s", "other", "--key", "k")
}

func TestFilesGoAsImagesOrFilesWithinTheLimit(t *testing.T) {
	u := newUser(t)
	u.write(u.home.Config(), "limits.prompt_bytes = '64 KiB'")
	u.ok("new", "s", "--agent", "demo")
	u.write(filepath.Join(u.cwd, "shot"), "\x89PNG\r\n\x1a\npixels")
	u.write(filepath.Join(u.cwd, "a, b.txt"), "notes")
	assert.Contains(t, u.ok("prompt", "s", "look", "--file", "shot", "--file", "a, b.txt"), "Attached: image, resource.")

	assert.Contains(t, u.fails(exitFailed, "prompt", "s", "look", "--file", "none"), "no such file")
	assert.Contains(t, u.fails(exitFailed, "prompt", "s", "look", "--file", "/dev/zero"), "limit of 64 KiB")
	assert.Contains(t, u.feed(rand.Reader, "prompt", "s", "-").stderr, "limit of 64 KiB")
	assert.Len(t, u.endings(), 1)
}

func TestWithNoTerminalARequestWaitsForPermit(t *testing.T) {
	u := withSession(t)
	u.fails(exitFailed, "permit", "s", "allow")
	client := u.start("prompt", "s", "@ask").until("runtime permit s allow --request ")
	assert.Contains(t, u.ok("list"), "asking")
	u.ok("permit", "s", "allow")
	assert.Contains(t, client.exits(0), "Permission was allowed.")
}

func TestSteerReachesWhoeverWaits(t *testing.T) {
	u := withSession(t)
	u.fails(exitFailed, "steer", "s", "nothing to steer")
	client := u.working()
	u.ok("steer", "s", "@echo new course")
	assert.Contains(t, client.exits(0), "new course")
}

func TestExecAlwaysDeletesItsSession(t *testing.T) {
	u := newUser(t)
	assert.Contains(t, u.ok("exec", "--agent", "demo", "--model", "large", "hello"), "model=large")
	assert.Equal(t, "Permission was denied.\n", u.ok("exec", "--agent", "demo", "@ask"))
	u.fails(exitFailed, "exec", "--agent", "demo", "@fail")
	u.fails(exitTimedOut, "exec", "--agent", "demo", "@wait", "--timeout", "50ms")

	client := u.start("exec", "--agent", "demo", "@wait").until("Working")
	require.NoError(t, client.Process.Signal(os.Interrupt))
	client.exits(exitInterrupted)
	assert.Empty(t, u.ok("list", "--json"))
}

func TestCtrlCWhileTheAgentStartsLeavesNoSession(t *testing.T) {
	u := newUser(t)
	for _, args := range [][]string{{"exec", "hello"}, {"new", "s"}} {
		started := u.fifo()
		u.write(u.home.Config(), `agents.mute.command = ["sh", "-c", "echo > \"$0\"; cat >/dev/null", '`+started+`']`)
		client := u.start(append(args, "--agent", "mute")...)
		_, err := os.ReadFile(started)
		require.NoError(t, err)
		require.NoError(t, client.Process.Signal(os.Interrupt))
		client.exits(exitInterrupted)
		assert.Empty(t, u.ok("list", "--json"))
	}
}
