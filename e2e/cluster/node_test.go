//go:build e2e && linux

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

const scripted = "scripted"

// node is a process of "runtime serve", as if on a machine of its own: it shares only the working
// folders. Its api goes to this node alone, and repeats no call.
type node struct {
	api
	*cluster
	name, url, dir string
	// peers is in front of the node's cluster port, and database between it and PostgreSQL.
	peers, database *pgtest.Proxy
	// These may be changed before the node starts.
	listen, settings, agentFiles string
	flags                        []string

	cmd    *exec.Cmd
	exited chan struct{}
}

func (c *cluster) newNode() *node {
	t := c.t
	t.Helper()
	n := &node{cluster: c, settings: c.settings, listen: freeAddr(t), url: "http://" + freeAddr(t)}
	n.dir = filepath.Join(c.rig.Root, fmt.Sprint("node", len(c.nodes)))
	n.agentFiles = filepath.Join(n.dir, "agent")
	require.NoError(t, os.CopyFS(filepath.Join(n.dir, "home"), os.DirFS(c.rig.Home)))
	require.NoError(t, os.Mkdir(filepath.Join(n.dir, "state"), 0o700))
	n.peers, n.database = pgtest.NewProxy(t, n.listen), pgtest.NewProxy(t, c.db.Addr)
	n.name = n.peers.Addr
	n.flags = []string{"--cluster", n.name, "--store", strings.Replace(c.db.URL("postgres"), c.db.Addr, n.database.Addr, 1)}

	transport := &http.Transport{MaxIdleConnsPerHost: 100, DisableCompression: true}
	n.api = messagesconnect.NewRuntimeServiceClient(bearer{transport}, n.url)
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		n.finish()
	})
	c.nodes = append(c.nodes, n)
	return n
}

type bearer struct{ http.RoundTripper }

func (b bearer) Do(request *http.Request) (*http.Response, error) {
	request.Header.Set("Authorization", "Bearer "+token)
	return b.RoundTrip(request)
}

func (n *node) command(args ...string) *exec.Cmd {
	cmd := n.rig.Command(context.WithoutCancel(n.ctx), args...)
	cmd.Env = append(slices.Clip(cmd.Env),
		"HOME="+filepath.Join(n.dir, "home"), "AGENTRUNTIME_HOME="+filepath.Join(n.dir, "state"), "AGENTRUNTIME_TOKEN="+token)
	return cmd
}

// run returns the output of a verb that goes to this node's socket.
func (n *node) run(args ...string) string {
	n.t.Helper()
	output, err := n.command(args...).CombinedOutput()
	require.NoError(n.t, err, "runtime %v\n%s", args, output)
	return string(output)
}

func (n *node) launch() {
	t := n.t
	t.Helper()
	rig.WriteFile(t, filepath.Join(n.dir, "state", "config.toml"), fmt.Sprintf(
		"[agents.%s]\ncommand = [%q, %q, %q]\n[cluster]\nlease = %q\nlisten = %q\n%s\n",
		scripted, must(os.Executable())(t), agentArgument, n.agentFiles, n.lease, n.listen, n.settings))
	stdout := must(os.Create(filepath.Join(n.dir, "stdout")))(t)
	stderr := must(os.OpenFile(filepath.Join(n.dir, "stderr"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))(t)
	cmd, exited := n.command(append([]string{"serve", "--listen", strings.TrimPrefix(n.url, "http://")}, n.flags...)...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = stdout, stderr
	require.NoError(t, cmd.Start())
	n.cmd, n.exited = cmd, exited
	go func() {
		_, _, _ = cmd.Wait(), stdout.Close(), stderr.Close()
		close(exited)
	}()
}

func (n *node) output(name string) string {
	text, _ := os.ReadFile(filepath.Join(n.dir, name))
	return string(text)
}

// listens waits until the node listens or has exited.
func (n *node) listens() (listens bool) {
	n.t.Helper()
	n.until("a node has started", func() bool {
		listens = strings.HasPrefix(n.output("stdout"), "listening on")
		return listens || !n.running()
	})
	return listens
}

func (n *node) awaitListening() {
	n.t.Helper()
	require.True(n.t, n.listens(), "%s did not start", n.name)
}

// refusal starts a node that must fail to, and returns what it said.
func (n *node) refusal() string {
	n.t.Helper()
	n.launch()
	require.False(n.t, n.listens(), "%s started", n.name)
	require.NotZero(n.t, n.cmd.ProcessState.ExitCode())
	return n.output("stderr")
}

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.cmd != nil
	}
}

func (n *node) signal(signal syscall.Signal) {
	n.t.Helper()
	require.NoError(n.t, n.cmd.Process.Signal(signal))
}

func (n *node) kill() {
	n.t.Helper()
	n.signal(syscall.SIGKILL)
	<-n.exited
}

func (n *node) awaitCleanExit() {
	n.t.Helper()
	n.until(n.name+" has exited", func() bool { return !n.running() })
	require.Zero(n.t, n.cmd.ProcessState.ExitCode())
}

// finish holds every node to a clean exit, and to keeping its secrets.
func (n *node) finish() {
	defer func() {
		log := n.output("stderr")
		for _, never := range []string{n.db.Password, token, "panic"} {
			assert.NotContains(n.t, log, never)
		}
		if n.t.Failed() {
			n.t.Logf("the log of %s ends:\n%s", n.name, log[max(0, len(log)-6000):])
		}
		if n.running() {
			n.kill()
		}
	}()
	if n.running() && !n.t.Failed() {
		n.signal(syscall.SIGTERM)
		n.awaitCleanExit()
	}
}
