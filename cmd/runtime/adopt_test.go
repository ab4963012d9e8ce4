//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAdoptTakesAnIDEvenFromAnAgentThatCannotList(t *testing.T) {
	u := newUser(t)
	u.write(filepath.Join(string(u.home), "demo", "begun-elsewhere.jsonl"), `{"Role":"user","Text":"Remember MARKER-old"}{"Role":"agent","Text":"Noted."}`)
	require.Contains(t, u.fails(exitFailed, "adopt", "--agent", "demo"), "demo cannot list its conversations")
	require.Contains(t, u.fails(exitFailed, "adopt", "--agent", "demo", "unknown"), `has no conversation "unknown"`)

	u.ok("adopt", "--agent", "demo", "begun-elsewhere", "--model", "large")

	require.Regexp(t, `demo-ewhere .* large .* Remember MARKER-old\n`, u.ok("list"))
	require.Contains(t, u.ok("prompt", "demo-ewhere", "And?"), "MARKER-old")
	require.Contains(t, u.fails(exitFailed, "adopt", "--agent", "demo", "begun-elsewhere", "--name", "again"), "runtime chat demo-ewhere")
}

func TestAListSaysWhatItsAgentLeavesOut(t *testing.T) {
	u := newUser(t)
	// It gives every call one answer, which serves as a handshake and as a list.
	const script = `while read -r line; do
		id=${line#*'"id":'}
		echo '{"jsonrpc":"2.0","id":'${id%%[,\}]*}',"result":{"protocolVersion":1,"agentCapabilities":{"sessionCapabilities":{"list":{}}},"sessions":['$0']}}'
	done`
	for _, listed := range []string{" ", `{"sessionId":"one"}`} {
		u.write(u.home.Config(), fmt.Sprintf("agents.codex.command = ['sh', '-c', %q, %q]\nagents.other.command = ['sh', '-c', %[1]q, %[2]q]\nprofiles.p.agent = 'codex'", script, listed))
		for flag, want := range map[string]bool{"--agent=codex": true, "--profile=p": true, "--agent=other": false} {
			r := u.feed(nil, "adopt", flag)
			require.Zero(t, r.status, r.stderr)
			require.Equal(t, listed != " ", strings.Contains(r.stdout, "one"))
			require.Equal(t, want, strings.Contains(r.stderr, "`codex exec` are not listed"), "%s: %s", flag, r.stderr)
		}
	}
}
