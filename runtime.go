package agentruntime

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"reflect"
	"sync"

	"google.golang.org/protobuf/proto"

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

// Runtime hosts sessions. Two can live in one process, on different stores.
type Runtime struct {
	engine node.Service
	store  store.Store
	host   *host
	// close does its work once, and gives every caller the result.
	close func() error
}

// Open starts a runtime. Sessions that an earlier one left unfinished are put in order before
// it returns: the run that was in flight is interrupted, and queued runs go on.
func Open(ctx context.Context, config Config) (*Runtime, error) {
	if err := config.fill(); err != nil {
		return nil, err
	}
	t, err := telemetry.New(config.Metrics, config.TracerProvider, config.Logger)
	if err != nil {
		return nil, err
	}
	rt := &Runtime{host: &host{config: config, limits: limits.Limits(config.Limits).OrDefault(), envs: environ.New(config.Env), telemetry: t}}
	if config.Cluster != nil {
		err = rt.join(ctx, config.Cluster)
	} else {
		err = rt.standAlone(ctx, config)
	}
	if err != nil {
		t.Close()
		return nil, failed(ctx, err)
	}
	return rt, nil
}

func (rt *Runtime) standAlone(ctx context.Context, config Config) error {
	closeStore := func() error { return nil }
	if rt.store = config.Store; rt.store == nil {
		db, err := sqlite.Open(ctx, config.Dir)
		if err != nil {
			return fault.From(err, fault.Store)
		}
		rt.store, closeStore = db, db.Close
	}
	actors := rt.host.startLocal(node.Lease{Store: rt.store})
	rt.serve(actors, closeStore)
	if err := actors.Recover(ctx); err != nil {
		return errors.Join(err, rt.close())
	}
	return nil
}

func (rt *Runtime) join(ctx context.Context, cluster *Cluster) error {
	service, shared, err := node.JoinOf(cluster)(ctx, machine{rt.host})
	if err != nil {
		return err
	}
	rt.store = shared
	rt.serve(service, func() error { return nil })
	return nil
}

func (rt *Runtime) serve(service node.Service, closeStore func() error) {
	rt.engine, rt.close = service, sync.OnceValue(func() error {
		err := service.Close()
		rt.host.telemetry.Close()
		return errors.Join(err, closeStore())
	})
}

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

// Close refuses new work, interrupts the runs in progress, and ends every agent.
// Queued runs stay stored. A node first gives its turns time to finish, and hands its sessions
// to the others. If the context ends first, closing goes on in the background.
func (rt *Runtime) Close(ctx context.Context) error {
	closed := make(chan error, 1)
	go func() { closed <- rt.close() }()
	select {
	case err := <-closed:
		if err != nil {
			return fault.From(err, fault.Store)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Limits returns the limits in force, with their defaults filled in.
func (rt *Runtime) Limits() Limits { return Limits(rt.host.limits) }

// Busy reports whether any session has a run, a queue or a command in progress.
func (rt *Runtime) Busy(ctx context.Context) (bool, error) { return rt.engine.Busy(ctx) }

// Do carries out a request of the RuntimeService, such as a [messages.ResetRequest], and returns
// its response. It serves hosts that pass messages on; the methods of [Session] are built on it.
// Watch has a method of its own, and the requests about a server are not the runtime's.
//
// A request's Env and CallerServers decide what programs run. Clear them if it comes from anyone else.
func (rt *Runtime) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	return typedResponse(rt.engine.Do(ctx, request))
}

// Watch gives a session's events once and in order, in batches.
func (rt *Runtime) Watch(ctx context.Context, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	if request.GetAsStored() {
		return rt.engine.Watch(ctx, request)
	}
	return typedEvents(rt.engine.Watch(ctx, request))
}

func ask[R proto.Message](ctx context.Context, rt *Runtime, request proto.Message) (R, error) {
	response, err := rt.Do(ctx, request)
	typed, _ := response.(R)
	return typed, err
}
