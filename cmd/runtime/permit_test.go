//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRulesComeFromTheProfileAndTheFlags(t *testing.T) {
	u := newUser(t)
	u.write(u.home.Config(), "[profiles.p]\nagent = 'demo'\nallow = ['go test *']\ndeny = 'git push *'")
	u.ok("new", "s", "--profile", "p", "--allow", "echo a,b")
	assert.Regexp(t, `allow +go test \*\nallow +echo a,b\ndeny +git push \*\n`, u.ok("show", "s"))
	assert.Equal(t, "Permission was allowed.\n", u.ok("prompt", "s", "@run go test ./..."))
	assert.Contains(t, u.feed(nil, "prompt", "s", "@run git push origin").stderr, "denied by the rule 'git push *'] git push origin")

	assert.Contains(t, u.ok(cobra.ShellCompRequestCmd, "set", "s", "--remove-rule", "git"), "git push *\n")
	u.ok("set", "s", "--remove-rule", "git push *", "--deny", "rm *")
	assert.Equal(t, []string{"rm *"}, u.info("s").GetRules().GetDeny())
	u.fails(exitFailed, "set", "s", "--remove-rule", "git push *")
	u.fails(exitFailed, "set", "s", "--allow", "")

	assert.Equal(t, "Permission was allowed.\n", u.ok("exec", "--agent", "demo", "--allow", "make", "@run make"))
	assert.Contains(t, u.feed(nil, "exec", "--agent", "demo", "--allow", "make", "@run make clean").stderr, "denied] make clean")
}

func TestAlwaysStoresARule(t *testing.T) {
	u := withSession(t)
	client := u.start("prompt", "s", "@run make").until("runtime permit")
	u.ok("permit", "s", "allow", "--always")
	client.exits(0)

	client, keyboard := u.onTerminal("prompt", "s", "@run go vet")
	typing{client.until("command: go vet").until("[y/n] "), keyboard}.press("always\n", "Permission was allowed.")
	client.exits(0)

	u.ok("reset", "s")
	for _, message := range []string{"@run make", "@run go vet"} {
		assert.Equal(t, "Permission was allowed.\n", u.ok("prompt", "s", message))
	}
}

func TestARequestThatGivesNoRuleIsAskedAgainAfterAlways(t *testing.T) {
	client, keyboard := withSession(t).onTerminal("prompt", "s", "@ask")
	c := typing{client.until("[y/n] "), keyboard}
	c.press("always\n", "just this once", "[y/n] ")
	c.press("y\n", "Permission was allowed.")
	c.exits(0)
}

func TestAnyOfTheAgentsOptionsCanBeChosen(t *testing.T) {
	u := withSession(t)
	client := u.start("prompt", "s", "@run make").until("runtime permit")
	assert.Contains(t, u.ok("show", "s"), "--option denied: Deny (reject once)")
	assert.Contains(t, u.ok(cobra.ShellCompRequestCmd, "permit", "s", "--option", ""), "allowed\ndenied\n")
	u.fails(exitUsage, "permit", "s")
	u.fails(exitUsage, "permit", "s", "allow", "--option", "denied")
	u.fails(exitFailed, "permit", "s", "--option", "nope")
	u.ok("permit", "s", "--option", "denied")
	assert.Contains(t, client.exits(0), "Permission was denied.")
}

func TestAdditionalFoldersAreMadeAbsolute(t *testing.T) {
	u := newUser(t)
	require.NoError(t, os.Mkdir(filepath.Join(u.cwd, "a,b"), 0o700))
	u.ok("new", "s", "--agent", "demo", "--add-dir", "a,b", "--add-dir", "..")
	cwd := u.info("s").GetCwd()
	assert.Equal(t, []string{filepath.Join(cwd, "a,b"), filepath.Dir(cwd)}, u.info("s").GetAdditionalDirectories())
	assert.Contains(t, u.ok("show", "s"), filepath.Join(cwd, "a,b"))
	u.fails(exitUsage, "new", "t", "--agent", "demo", "--add-dir", "")
}
