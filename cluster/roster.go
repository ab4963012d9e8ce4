package cluster

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"

	"github.com/agentruntime/agentruntime/internal/storage/pg"
)

const (
	pollMembers = 200 * time.Millisecond
	// lookupLimit is short, as Proto.Actor gives a lookup no context. After a failed lookup, the router asks the database itself.
	lookupLimit = 2 * time.Second
	sessionKind = "session"
)

// roster is Proto.Actor's ClusterProvider: the members are the live leases in the database.
// Proto.Actor never readmits a member that has left, so a member goes by the id of its lease.
type roster struct {
	cluster *protocluster.Cluster
	started chan struct{}
	latest  atomic.Pointer[sighting]
}

// sighting is one reading of the live leases. The query started at began.
type sighting struct {
	began time.Time
	nodes []pg.Node
}

func (r *roster) StartMember(c *protocluster.Cluster) error {
	r.cluster = c
	close(r.started)
	return nil
}

func (*roster) StartClient(*protocluster.Cluster) error { return errors.New("every node is a member") }

func (*roster) Shutdown(bool) error { return nil }

func (r *roster) update(seen *sighting) {
	r.latest.Store(seen)
	members := make(protocluster.Members, len(seen.nodes))
	for i, n := range seen.nodes {
		host, port := splitAddress(n.Name)
		members[i] = &protocluster.Member{Id: n.ID, Host: host, Port: int32(port)}
	}
	r.cluster.MemberList.UpdateClusterTopology(members)
}

// callee returns that of the node with a name, or nil if no such node was seen.
func (r *roster) callee(name string) *actor.PID {
	if seen := r.latest.Load(); seen != nil {
		if i := slices.IndexFunc(seen.nodes, func(n pg.Node) bool { return n.Name == name }); i >= 0 {
			return calleeOf(name, seen.nodes[i].ID)
		}
	}
	return nil
}

// gone reports whether a callee's lease, which was live at some time, is known to have ended since.
func (r *roster) gone(callee *actor.PID, live time.Time) bool {
	seen := r.latest.Load()
	return seen != nil && seen.began.After(live) && !slices.ContainsFunc(seen.nodes, func(n pg.Node) bool { return calleeOf(n.Name, n.ID).Equal(callee) })
}

func (m *member) followMembers() {
	for swept := time.Now(); m.Life.Err() == nil; pause(m.Life, pollMembers, nil) {
		began := time.Now()
		if nodes, err := within(m.Life, m.patience(), m.db.Nodes); err == nil {
			m.roster.update(&sighting{began, nodes})
		}
		if time.Since(swept) > m.options.Lease {
			// Only housekeeping: a lease that has run out counts for nothing already.
			swept = time.Now()
			_, _ = within(m.Life, m.patience(), m.db.Expire)
		}
	}
}

// lookup is Proto.Actor's IdentityLookup: a session is at the callee of the node that the database says owns it.
type lookup struct{ db *pg.DB }

// Get returns nil if the session has no owner, or if that cannot be told now.
func (l lookup) Get(session *protocluster.ClusterIdentity) *actor.PID {
	ctx, cancel := context.WithTimeout(context.Background(), lookupLimit)
	defer cancel()
	info, lease, err := l.db.Locate(ctx, session.GetIdentity())
	if err != nil || lease == "" {
		return nil
	}
	return calleeOf(info.GetNode(), lease)
}

// RemovePid does nothing: only the end of a lease, or the owner itself, lets go of a session.
func (lookup) RemovePid(*protocluster.ClusterIdentity, *actor.PID) {}

func (lookup) Setup(*protocluster.Cluster, []string, bool) {}

func (lookup) Shutdown() {}
