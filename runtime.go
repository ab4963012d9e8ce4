package agentruntime

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/acp"
	"github.com/agentruntime/agentruntime/internal/engine"
	"github.com/agentruntime/agentruntime/internal/environ"
	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/internal/limits"
	"github.com/agentruntime/agentruntime/internal/sched"
	"github.com/agentruntime/agentruntime/internal/tools"
	"github.com/agentruntime/agentruntime/internal/world"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
)

// Runtime hosts sessions. Two can live in one process, on different stores.
type Runtime struct {
	engine *engine.Engine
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
	closeStore := func() error { return nil }
	if config.Store == nil {
		db, err := sqlite.Open(ctx, config.Dir)
		if err != nil {
			return nil, fault.From(err, fault.Store)
		}
		config.Store, closeStore = db, db.Close
	}

	tasks := &sched.Goroutines{}
	h := &host{config: config, limits: limits.Limits(config.Limits).OrDefault(), envs: environ.New(config.Env), reaper: acp.NewReaper()}
	e := engine.Start(&world.World{
		System: config.ActorSystem, Store: config.Store, Host: h, Executor: tasks, Clock: config.Clock, Limits: h.limits, Logger: config.Logger,
	})
	h.tools = tools.New(e, config.Logger)
	rt := &Runtime{engine: e, store: config.Store, host: h, close: sync.OnceValue(func() error {
		e.Close()
		tasks.Wait()
		return errors.Join(h.tools.Close(), h.reaper.Close(), closeStore())
	})}
	if err := e.Recover(ctx); err != nil {
		return nil, errors.Join(err, rt.close())
	}
	return rt, nil
}

// fill checks the configuration, and gives it the defaults that are objects.
func (c *Config) fill() error {
	if c.Dir == "" && c.Store == nil {
		return fault.New(fault.Invalid, "the configuration names nowhere to keep sessions; set Dir or Store")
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
		c.ActorSystem = actor.NewActorSystem(
			actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }),
			// A dead letter starts a goroutine that lives for this long.
			actor.WithDeadLetterThrottleInterval(time.Millisecond),
		)
	}
	return nil
}

// Close refuses new work, interrupts the runs in progress, and ends every agent.
// Queued runs stay stored. If the context ends first, closing goes on in the background.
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

// Busy reports whether any session has a run, a queue or a command in progress.
func (rt *Runtime) Busy(ctx context.Context) (bool, error) { return rt.engine.Busy(ctx) }

// Do carries out a request of the RuntimeService, such as a [messages.ResetRequest], and returns
// its response. It serves hosts that pass messages on; the methods of [Session] are built on it.
// Watch has a method of its own, and the requests about a server are not the runtime's.
func (rt *Runtime) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	return rt.engine.Do(ctx, request)
}

// Watch gives a session's events once and in order, in batches.
func (rt *Runtime) Watch(ctx context.Context, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	return rt.engine.Watch(ctx, request)
}

func ask[R proto.Message](ctx context.Context, rt *Runtime, request proto.Message) (R, error) {
	response, err := rt.Do(ctx, request)
	typed, _ := response.(R)
	return typed, err
}
