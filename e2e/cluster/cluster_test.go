//go:build e2e && linux

package cluster

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

const token = "a-token-for-the-cluster-tests"

type api = messagesconnect.RuntimeServiceClient

// cluster is one test's database and nodes. Its methods stop the test at an error.
type cluster struct {
	t   testing.TB
	ctx context.Context
	rig *rig.Rig
	db  *pgtest.Server
	// settings is each new node's table [cluster], and any tables after it.
	settings string
	lease    time.Duration
	nodes    []*node
}

// newCluster has no nodes yet.
func newCluster(t testing.TB, lease time.Duration) *cluster {
	t.Helper()
	c := &cluster{t: t, ctx: rig.Deadline(t), db: pgtest.New(t), rig: rig.New(t), lease: lease}
	t.Cleanup(func() {
		log := c.db.Log()
		require.NotContains(t, log, "deadlock detected")
		if t.Failed() {
			t.Logf("PostgreSQL's log ends:\n%s", log[max(0, len(log)-2000):])
		}
	})
	return c
}

// grow starts nodes at the same time, and returns once all are members.
func (c *cluster) grow(count int) *cluster {
	c.t.Helper()
	var added []*node
	for range count {
		added = append(added, c.newNode())
	}
	c.start(added...)
	return c
}

func (c *cluster) start(nodes ...*node) {
	c.t.Helper()
	for _, n := range nodes {
		n.launch()
	}
	for _, n := range nodes {
		n.awaitListening()
	}
}

// other returns a running node that is none of these.
func (c *cluster) other(than ...*node) *node {
	c.t.Helper()
	i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.running() && !slices.Contains(than, n) })
	require.NotEqual(c.t, -1, i, "there is no other node")
	return c.nodes[i]
}

// client is the command line's own, which tries first one node and then the others.
func (c *cluster) client(first *node) api {
	addresses := []string{first.url}
	for _, n := range c.nodes {
		if n != first {
			addresses = append(addresses, n.url)
		}
	}
	remote := client.NewRemote(client.Remote{Addresses: addresses, Token: token})
	c.t.Cleanup(remote.Close)
	return remote
}

// until waits for what no message announces, such as a file or the end of a lease.
func (c *cluster) until(what string, holds func() bool) {
	c.t.Helper()
	for !holds() {
		require.NoError(c.t, c.ctx.Err(), "waiting until %s", what)
		time.Sleep(20 * time.Millisecond)
	}
}

// members returns the nodes that hold a lease by their names, or nil if this node cannot say.
func (c *cluster) members(via *node) map[string]*messages.Node {
	response, err := via.ListNodes(c.ctx, &messages.ListNodesRequest{})
	if err != nil {
		return nil
	}
	members := map[string]*messages.Node{}
	for _, member := range response.GetNodes() {
		members[member.GetName()] = member
	}
	return members
}

// awaitRejoined waits until each of the nodes has a lease that it took after a moment.
func (c *cluster) awaitRejoined(since time.Time, nodes ...*node) {
	c.t.Helper()
	for _, n := range nodes {
		c.until(fmt.Sprint(n.name, " has joined again"), func() bool {
			require.True(c.t, n.running(), "%s has exited", n.name)
			return c.members(n)[n.name].GetJoinTime().AsTime().After(since)
		})
	}
}

// must gives a call's result, as in must(n.Park(ctx, request))(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func freeAddr(t testing.TB) string {
	t.Helper()
	return must(pgtest.FreeAddr())(t)
}
