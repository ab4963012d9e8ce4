package cluster

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	protocluster "github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
)

// network is the node's place in Proto.Actor's cluster. It has an actor system of its own,
// so that no other node can address the host's actors, or a session's.
type network struct {
	cluster  *protocluster.Cluster
	caller   *caller
	notifier *actor.PID
	hangUp   context.CancelFunc
	// tasks are the cluster's start and the callees' requests.
	tasks sync.WaitGroup
}

func listen(options Options, secret string, l limits.Limits, members *roster, sessions lookup, notifier *actor.Props) (*network, error) {
	system := deps.NewSystem()
	open, hangUp := context.WithCancel(context.Background())
	links := transport{open: open, secret: secret, tls: options.TLS, largest: min(2*max(l.PromptBytes, l.LineBytes)+16<<20, math.MaxInt32)}

	host, port := splitAddress(options.Listen)
	remoting := remote.Configure(host, int(port),
		remote.WithAdvertisedHost(options.Address),
		remote.WithServerOptions(links.serverOptions()...), remote.WithDialOptions(links.dialOptions()...),
		// gRPC's size limit applies to a whole batch, and the sender would not hear of one that is over it.
		remote.WithEndpointWriterBatchSize(1), remote.WithEndpointWriterQueueSize(64),
	)
	remoting.MaxRetryCount = 1
	config := protocluster.Configure("agentruntime", members, sessions, remoting)
	// Gossip would ban a node permanently when it is only cut off from its peers. The leases say who is a member.
	config.GossipInterval = math.MaxInt64

	n := &network{cluster: protocluster.New(system, config), hangUp: hangUp}
	members.started = make(chan struct{})
	failed := make(chan any, 1)
	// StartMember panics if it cannot listen, and sleeps for a second after it has started the roster.
	n.tasks.Go(func() {
		defer func() { failed <- recover() }()
		n.cluster.StartMember()
	})
	select {
	case <-members.started:
	case reason := <-failed:
		if reason != nil {
			hangUp()
			return nil, fault.New(fault.Invalid, "the node cannot start on %s: %v; choose another address, or stop what has this one", options.Listen, reason)
		}
	}
	n.caller = newCaller(system)
	// The system is new, so the name is free.
	n.notifier, _ = system.Root.SpawnNamed(notifier, notifierName)
	return n, nil
}

// notify takes a message to this node's notifier.
func (n *network) notify(message any) { n.cluster.ActorSystem.Root.Send(n.notifier, message) }

// owner returns the callee of a session's owner, or nil.
func (n *network) owner(idOrName string) *actor.PID { return n.cluster.Get(idOrName, sessionKind) }

// calleeOf keeps the name "gate/", by which nodes of earlier releases address it.
func calleeOf(address, lease string) *actor.PID { return actor.NewPID(address, "gate/"+lease) }

func (n *network) openCallee(lease string, serve func(proto.Message) (proto.Message, error)) *actor.PID {
	// A lease's id is never used again, so the name is free.
	callee, _ := n.cluster.ActorSystem.Root.SpawnNamed(calleeProps(serve, n.tasks.Go, time.Now), calleeOf("", lease).GetId())
	return callee
}

func (n *network) closeCallee(callee *actor.PID) {
	_ = n.cluster.ActorSystem.Root.PoisonFuture(callee).Wait()
}

// close is not Proto.Actor's graceful shutdown, which sleeps, and can panic if a peer hangs up meanwhile.
func (n *network) close() {
	n.tasks.Wait()
	n.hangUp()
	n.cluster.Gossip.Shutdown()
	n.cluster.Remote.Shutdown(false)
	n.cluster.ActorSystem.Shutdown()
}
