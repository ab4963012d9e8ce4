// Package node is where a runtime and a cluster meet. It lets the root package be a
// node without linking the cluster's database driver or its transport.
package node

import (
	"context"
	"iter"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Service is what a runtime's methods are built on: its own actors, or a whole cluster's.
type Service interface {
	Do(ctx context.Context, request proto.Message) (proto.Message, error)
	Watch(ctx context.Context, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error]
	WatchSessions(ctx context.Context, request *messages.WatchSessionsRequest) iter.Seq2[*messages.WatchSessionsResponse, error]
	Wait(ctx context.Context, request *messages.WaitRequest) iter.Seq2[*messages.WaitResponse, error]
	Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error)
	Validate(request proto.Message) error
	// Reserve returns the id for the session that an import with a key makes, and the session if an earlier try has made it.
	Reserve(ctx context.Context, command *messages.CommandDone) (id string, made *messages.SessionInfo, err error)
	// Import stores the whole log of a new session.
	Import(ctx context.Context, in *archive.Import) error
	Busy(ctx context.Context) (bool, error)
	// Close is called once.
	Close() error
}

// Cluster holds the function that joins a cluster. It exports nothing, as hosts can see the type.
type Cluster struct{ join JoinFunc }

// JoinFunc makes a machine a node. It returns the cluster's service and its store.
type JoinFunc func(context.Context, Machine) (Service, store.Store, error)

// NewCluster wraps a JoinFunc.
func NewCluster(join JoinFunc) *Cluster { return &Cluster{join: join} }

// JoinOf returns a Cluster's JoinFunc, or nil for the zero Cluster.
func JoinOf(c *Cluster) JoinFunc { return c.join }

// Machine is a runtime's configuration and the machine that it is on.
type Machine interface {
	// Start starts actors. A node does so for each lease.
	Start(Lease) Local
	// Check says why the machine cannot start an agent, or a profile's, in a folder.
	Check(ctx context.Context, agent, profile, cwd string) error
	// CheckWorkspace says why it cannot keep the files of a session that was created in a folder.
	CheckWorkspace(ctx context.Context, cwd string, wanted *messages.WorkspaceOptions) error
	// Describe returns the agents that it can start, and its configuration without the secrets.
	Describe(ctx context.Context) (agents []string, items map[string]string)
	Limits() limits.Limits
	Logger() *slog.Logger
}

// Lease is what a node's actors run on while it holds one.
type Lease struct {
	Store store.Store
	// Feed outlives the lease, and so do its subscribers.
	Feed *feed.Hub
	// StoreRetry applies if the host has set none.
	StoreRetry time.Duration
	// Yielded is told of each session that has left to be handed over, and must not block.
	Yielded func(session string)
	// Passing reports whether a session is here only to be handed over again. It then starts no run.
	Passing func(session string) bool
	// Remote takes a request to a session on whatever node it is.
	Remote func(context.Context, proto.Message) (proto.Message, error)
}

// Local is one machine's actors.
type Local interface {
	Service
	// Wake puts a session's log in order, and starts its queued runs.
	Wake(ctx context.Context, session string) error
	// Drain returns once every session has finished its turn and left.
	Drain(ctx context.Context) error
	// KeepAgentsUntil has every agent's processes killed at that time, even if the host is paused.
	KeepAgentsUntil(time.Time)
}
