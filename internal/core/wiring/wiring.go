// Package wiring puts a runtime together: its store, its actors or its cluster, and the host that starts its agents.
package wiring

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/node"
	"github.com/agentruntime/agentruntime/internal/core/sched"
	"github.com/agentruntime/agentruntime/internal/core/telemetry"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
)

// Config is what a runtime is made from. The root package documents the fields that it passes on.
type Config struct {
	Dir          string
	Store        store.Store
	Cluster      *node.Cluster
	WorkspaceDir string
	// Hidden is what no sandbox shows.
	Hidden         []string
	HomeSkills     bool
	Env            []string
	Limits         limits.Limits
	Logger         *slog.Logger
	Metrics        prometheus.Registerer
	TracerProvider trace.TracerProvider
	ActorSystem    *actor.ActorSystem
	Clock          sched.Clock
	TenantLabel    string
	Tools          []Tool
	Hooks          deps.Hooks

	// Catalog returns what applies now. Its profiles are the caller's to keep.
	Catalog func(context.Context) (Catalog, error)
	// Launch returns how an agent's process really starts.
	Launch func(ctx context.Context, session *messages.SessionCreated, agent string, command, env []string) (Launch, error)
}

// Core is an open runtime.
type Core struct {
	node.Service
	Store  store.Store
	Limits limits.Limits
	Clock  sched.Clock
	host   *host
	close  func() error
}

// Open joins the cluster if there is one. Otherwise it starts the actors, and recovers the unfinished sessions.
func Open(ctx context.Context, config Config) (*Core, error) {
	if err := config.fill(); err != nil {
		return nil, err
	}
	t, err := telemetry.New(config.Metrics, config.TracerProvider, config.Logger)
	if err != nil {
		return nil, err
	}
	h := &host{config: config, limits: config.Limits.OrDefault(), inherited: environ.Inherited(config.Env), telemetry: t}
	c := &Core{Store: config.Store, Limits: h.limits, Clock: config.Clock, host: h}
	closeStore := func() error { return nil }
	c.close = sync.OnceValue(func() error {
		err := c.Service.Close()
		t.Close()
		return errors.Join(err, closeStore())
	})

	if config.Cluster != nil {
		if c.Service, c.Store, err = node.JoinOf(config.Cluster)(ctx, machine{h}); err != nil {
			t.Close()
			return nil, err
		}
		return c, nil
	}
	if c.Store == nil {
		db, err := sqlite.Open(ctx, config.Dir)
		if err != nil {
			t.Close()
			return nil, fault.From(err, fault.Store)
		}
		c.Store, closeStore = db, db.Close
	}
	actors := h.startLocal(node.Lease{Store: c.Store})
	c.Service = actors
	if err := actors.Recover(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Folder returns a folder of the runtime's own for temporary files, or "" if it has none.
func (c *Core) Folder() string { return cmp.Or(c.host.config.Dir, c.host.config.WorkspaceDir) }

// Close does its work once, and gives every caller the result.
func (c *Core) Close() error { return c.close() }

// fill checks the configuration, and gives it the defaults that are objects.
func (c *Config) fill() error {
	switch own := c.Dir != "" || c.Store != nil; {
	case c.Cluster == nil && !own:
		return fault.New(fault.Invalid, "the configuration names nowhere to keep sessions; set Dir or Store")
	case c.Cluster != nil && own:
		return fault.New(fault.Invalid, "a node keeps its sessions in its cluster's database; leave out Dir and Store")
	case c.Cluster != nil && node.JoinOf(c.Cluster) == nil:
		return fault.New(fault.Invalid, "the configuration's Cluster is empty; make it with cluster.New")
	}
	for field, value := range reflect.ValueOf(c.Limits).Fields() {
		if value.Int() < 0 {
			return fault.New(fault.Invalid, "the limit %s is negative; leave it zero for the default", field.Name)
		}
	}
	if c.Limits.TenantProcesses > 0 && c.TenantLabel == "" {
		return fault.New(fault.Invalid, "the limit TenantProcesses needs a label that tells tenants apart; set TenantLabel")
	}
	if err := checkTools(c.Tools); err != nil {
		return err
	}
	if c.WorkspaceDir == "" && c.Dir != "" {
		c.WorkspaceDir = filepath.Join(c.Dir, "workspaces")
	}
	for _, dir := range []*string{&c.Dir, &c.WorkspaceDir} {
		if *dir == "" {
			continue
		}
		var err error
		if *dir, err = filepath.Abs(*dir); err != nil {
			return fault.From(err, fault.Invalid)
		}
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Clock == nil {
		c.Clock = sched.RealClock{}
	}
	if c.ActorSystem == nil {
		c.ActorSystem = deps.NewSystem()
	}
	return nil
}
