//go:build unix

package main

import (
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheChatsLibrariesDoLittleAtTheStartOfOtherVerbs(t *testing.T) {
	u := newUser(t)
	programs := t.TempDir()
	ran := filepath.Join(programs, "ran")
	u.write(filepath.Join(programs, "tmux"), "#!/bin/sh\n: > "+ran)
	u.env = append(u.env, "PATH="+programs, "TMUX=inside", "TERM=xterm-256color", "GODEBUG=inittrace=1")

	client, _ := u.onTerminal("version")
	trace := client.exits(0)

	assert.NoFileExists(t, ran)
	assert.NotContains(t, trace, "\x1b", "the terminal is asked nothing")
	libraries := regexp.MustCompile(`(?m)^init \S*(?:charm|goldmark|clipboard|runewidth|uniseg|terminfo|chroma|/app/chat)\S* .* (\d+) allocs`)
	allocations := 0
	for _, match := range libraries.FindAllStringSubmatch(trace, -1) {
		n, _ := strconv.Atoi(match[1])
		allocations += n
	}
	assert.Positive(t, allocations)
	assert.Less(t, allocations, 800, trace)
}

func TestAnAgentGetsWhatWasHiddenFromTheChatsLibraries(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "TERM=vt220")
	u.otherAgent(`[ "$TERM" = vt220 ] && command -v cat >/dev/null || exit`)
	u.ok("new", "s", "--agent", "other")
}
