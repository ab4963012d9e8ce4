//go:build e2e && linux

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/api/guard/certtest"
	"github.com/agentruntime/agentruntime/messages"
)

func TestJoiningNodeMovesNoSessionAndTakesTheNewOnes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease).grow(2)
	type placed struct {
		session
		node  *node
		agent int
		held  uint64
	}
	var before []placed
	load := map[string]int{}
	for i := range 4 {
		s, owner := c.marked(fmt.Sprint("old", i))
		before = append(before, placed{s, owner, s.agent(), s.hold(owner)})
		load[owner.name]++
	}
	require.Equal(t, map[string]int{c.nodes[0].name: 2, c.nodes[1].name: 2}, load)

	joiner := c.grow(1).nodes[2]

	for i := range 2 {
		s := c.create(joiner, c.creation(fmt.Sprint("new", i)))
		require.Equal(t, joiner.name, s.owner(c.nodes[0]).name)
	}
	for _, p := range before {
		p.release()
		p.end(joiner, p.held, completed)
		require.Contains(t, p.ask(joiner, "next"), kept)
		require.Same(t, p.node, p.owner(joiner))
		require.Equal(t, p.agent, p.session.agent())
	}
}

func TestSessionGoesOnlyWhereItsAgentAndFolderAre(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease)
	plain, special := c.newNode(), c.newNode()
	special.settings = fmt.Sprintf("[agents.rare]\ncommand = [%q, %q, %q]\nenv = { KEY = \"a-secret\" }\n[limits]\nstart_timeout = '2m'",
		must(os.Executable())(t), agentArgument, special.agentFiles)
	c.start(plain, special)

	table := plain.run("nodes")
	for _, want := range []string{plain.name, special.name, "agents.rare", "limits.start_timeout"} {
		require.Contains(t, table, want)
	}
	require.NotContains(t, table+plain.run("nodes", "--json"), "a-secret")
	require.NotContains(t, table, "agents.demo")

	var s session
	for i := range 3 {
		request := c.creation(fmt.Sprint(i))
		request.Agent = "rare"
		s = c.create(plain, request)
		require.Same(t, special, s.owner(plain))
	}
	request := c.creation("nowhere")
	request.Cwd = filepath.Join(request.GetCwd(), "missing")
	_, err := plain.CreateSession(c.ctx, request)
	require.ErrorContains(t, err, request.GetCwd())
	s.ask(plain, "Remember "+marker)

	special.kill()

	_, err = plain.Prompt(c.ctx, s.prompt("refused"))
	require.ErrorContains(t, err, "rare")
	require.NotEmpty(t, s.log(plain), "its log can still be read")
	c.start(special)
	require.Contains(t, s.ask(plain, "next"), kept)
}

func tlsSettings(files certtest.Files) string {
	return fmt.Sprintf("ca = %q\ncert = %q\nkey = %q", files.CA, files.Cert, files.Key)
}

func TestNodeWithoutTheClustersCertificateGetsNoSession(t *testing.T) {
	t.Parallel()
	c := newCluster(t, longLease)
	c.settings = tlsSettings(certtest.Write(t))
	a, b := c.grow(2).nodes[0], c.nodes[1]
	s, owner := c.marked("s")
	require.Contains(t, s.ask(c.other(owner), "over TLS"), kept)

	for i, settings := range []string{tlsSettings(certtest.Write(t)), ""} {
		stranger := c.newNode()
		stranger.settings = settings
		// It may refuse to start, or start and stay idle.
		if stranger.launch(); !stranger.listens() {
			require.Regexp(t, "TLS|certificate", stranger.output("stderr"))
		}
		for j := range 2 {
			placed := c.create(a, c.creation(fmt.Sprint(i, j))).owner(a)
			require.Contains(t, []string{a.name, b.name}, placed.name)
		}
	}
	require.Len(t, must(a.ListSessions(c.ctx, &messages.ListSessionsRequest{}))(t).GetSessions(), 5)
}

func TestNodeRefusesToListenBeyondLoopbackWithoutTLS(t *testing.T) {
	t.Parallel()
	n := newCluster(t, longLease).newNode()
	n.listen = strings.Replace(n.listen, "127.0.0.1", "0.0.0.0", 1)
	require.Contains(t, n.refusal(), "TLS")
}
