//go:build linux

package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASandboxedChildAndTheCheckWorkInTheParentsWorktreeAndSeeNoMore(t *testing.T) {
	u := inRepository(t)
	program := u.command().Path
	const confined = "! ls -A %s | grep -e sock -e store -e config && ! touch %s/.git/escaped 2>/dev/null"
	child := fmt.Sprintf("{ "+confined+" && echo hi >child && git add child && git commit -qm 'by the child'; } >&2; exec %s demo-agent /tmp/sessions", u.home, u.cwd, program)
	u.write(u.home.Config(), fmt.Sprintf(`
agents.lead.command = [%[1]q, 'demo-agent', '/tmp/sessions']
agents.helper.command = ['/bin/sh', '-c', %[2]q]
profiles.lead = { agent = 'lead', worktree = true, sandbox = true, delegates = ['helper'] }
profiles.helper = { agent = 'helper' }
sandbox.read = %[1]q`, program, child))
	u.ok("new", "s", "--profile", "lead")

	u.ok("prompt", "s", "--max-turns", "2", "--until", fmt.Sprintf(confined+" && test -e child", u.home, u.cwd), "@delegate helper hello")

	assert.Contains(t, u.shell("git log --all --format=%s"), "by the child")
}
