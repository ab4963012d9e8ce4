// Package deps is all that an actor can reach besides other actors: the store, the
// subscribers, the agents, the executor and the clock.
package deps

import (
	"context"
	"log/slog"
	"runtime/debug"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/sched"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Deps is shared by the actors of one runtime, and does not change once they run.
type Deps struct {
	// Context ends when the runtime has closed.
	Context    context.Context
	System     *actor.ActorSystem
	Supervisor *actor.PID
	Admission  *actor.PID
	Writer     *actor.PID
	Store      store.Store
	Feed       *feed.Hub
	Budget     *credit.Budget
	Host       Host
	Disk       Disk
	Checker    Checker
	Hooks      Hooks
	Executor   sched.Executor
	Clock      sched.Clock
	Limits     limits.Limits
	Logger     *slog.Logger
	// TenantLabel is the label by whose values admission takes turns, or empty.
	TenantLabel string
	// Yielded is told of each session that has left to be handed over, and must not block.
	// Only a node of a cluster needs it.
	Yielded func(session string)
	// Passing, unless it is nil, reports whether a session is here only to be handed over again.
	Passing func(session string) bool
	// Remote, unless it is nil, takes a request to a session on whatever node it is, and may block.
	Remote func(context.Context, proto.Message) (proto.Message, error)
}

// Host is the configuration and the machine. Its methods may block.
type Host interface {
	// Resolve looks up an agent, a profile, or a profile that must name the agent.
	Resolve(ctx context.Context, agent, profile string) (*mail.Target, error)
	// Fallback looks up a name that is a profile's or else an agent's.
	Fallback(ctx context.Context, name string) (*mail.Target, error)
	// Start starts an agent for a session.
	Start(ctx context.Context, start Start, host driver.Host) (driver.Conn, error)
	// EndStrays ends the processes that have left the groups of a session's agents, which are gone.
	EndStrays(ctx context.Context, session string) error
	// Skills says where the skills are for a session and its working folder.
	Skills(ctx context.Context, session, cwd string, caller mail.Caller) (skills.Source, error)
}

// Start says which agent to start, and for whom.
type Start struct {
	// Session has the working folder and the MCP servers as they are now.
	Session *messages.SessionCreated
	// State is for the workspace, which the sandbox needs.
	State  *state.State
	Agent  string
	Caller mail.Caller
	// Credit is what the agent's output draws on.
	Credit *credit.Line
}

// Send posts a message.
func (d *Deps) Send(to *actor.PID, message mail.Message) { d.System.Root.Send(to, message) }

// Log returns the reader of a session's log for its agents, who are never shown what was rewound.
func (d *Deps) Log(now *state.State) transcript.Log {
	return transcript.Log(func(ctx context.Context, r store.Range) ([]*messages.Event, error) {
		return d.Store.Read(ctx, now.GetCreated().GetId(), r)
	}).Without(now.GetRewinds())
}

// Go runs a task outside the mailbox, and posts its result. If the task panics, so does the actor.
func (d *Deps) Go(to *actor.PID, task func() mail.Message) {
	d.Executor.Go(func() {
		var result mail.Message
		if err := d.Try(func() error { result = task(); return nil }); err != nil {
			result = &panicked{cause: fault.From(err, fault.Internal)}
		}
		d.Executor.Step()
		d.Send(to, result)
	})
}

// Try calls code that may panic, and returns a panic as an error.
func (d *Deps) Try(f func() error) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = d.panicFailure(reason)
		}
	}()
	return f()
}

// Props returns the props of one actor, which runs on the executor.
func (d *Deps) Props(produce func() actor.Actor, options ...actor.PropsOption) *actor.Props {
	g := &guarded{deps: d, produce: produce}
	producer := func() actor.Actor {
		g.actor = g.produce()
		return g
	}
	return actor.PropsFromProducer(producer, append(options, actor.WithDispatcher(d.Executor))...)
}

type panicked struct {
	mail.Private
	cause *messages.Failure
}

// guarded turns a panic into a failure while its stack is there to be logged.
// A supervisor's strategy would get none.
type guarded struct {
	deps    *Deps
	produce func() actor.Actor
	actor   actor.Actor
}

// recoverer is an actor that has no parent to rebuild it. After a panic it answers whoever waits for it, and goes on.
type recoverer interface {
	Recover(message any, cause *messages.Failure)
}

func (g *guarded) Receive(ctx actor.Context) {
	g.deps.Executor.Step()
	if _, stopped := ctx.Message().(*actor.Stopped); stopped {
		// A parent keeps a stale pointer to its last child, which would keep a run's whole prompt.
		defer func() { g.produce, g.actor = nil, nil }()
	}
	cause := g.try(ctx)
	if cause == nil {
		return
	}
	survivor, ok := g.actor.(recoverer)
	if !ok {
		panic(cause)
	}
	survivor.Recover(ctx.Message(), cause)
}

func (g *guarded) try(ctx actor.Context) (cause *messages.Failure) {
	if task, ok := ctx.Message().(*panicked); ok {
		return task.cause
	}
	defer func() {
		if reason := recover(); reason != nil {
			cause = g.deps.panicFailure(reason)
		}
	}()
	g.actor.Receive(ctx)
	return nil
}

func (d *Deps) panicFailure(reason any) *messages.Failure {
	d.Logger.Error("panic", "reason", reason, "stack", string(debug.Stack()))
	return fault.New(fault.Internal, "panic: %v (the log has the stack)", reason)
}
