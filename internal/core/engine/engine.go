// Package engine starts a runtime's actors, and carries requests to them.
package engine

import (
	"context"
	"reflect"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/actors/admission"
	"github.com/agentruntime/agentruntime/actors/session"
	"github.com/agentruntime/agentruntime/actors/writer"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/supervision"
)

// Engine is a running set of actors. Its methods block, and are safe for concurrent use.
type Engine struct {
	Reader
	deps   *deps.Deps
	cancel context.CancelFunc
	// browsing has a semaphore for each agent that is started to look at its conversations.
	browsing sync.Map
}

// Start spawns the actors. It fills in the context, the budget and the addresses, and the feed if there is none.
func Start(d *deps.Deps) *Engine {
	e := &Engine{deps: d}
	d.Context, e.cancel = context.WithCancel(context.Background())
	d.Budget = credit.NewBudget(d.Limits.OutputBytes)
	if d.Feed == nil {
		d.Feed = &feed.Hub{}
	}
	e.Reader = Reader{Life: d.Context, Store: d.Store, Feed: d.Feed, Limits: d.Limits, Clock: d.Clock}
	d.Writer = d.System.Root.Spawn(writer.Props(d))
	d.Admission = d.System.Root.Spawn(admission.Props(d))
	d.Supervisor = d.System.Root.Spawn(supervision.Props(d, session.Props))
	return e
}

// Recover wakes the sessions that were left unfinished, and returns once their logs are in order.
// One that cannot be woken stops no other, and the supervisor keeps trying it.
func (e *Engine) Recover(ctx context.Context) error {
	unfinished, err := e.deps.Store.List(ctx, store.Query{Unfinished: true})
	if err != nil {
		return e.StoreError(ctx, err, "")
	}
	woken := make(chan *mail.Answer, len(unfinished))
	for _, info := range unfinished {
		e.deps.Send(e.deps.Supervisor, &mail.Call{Session: info.GetId(), Request: mail.Resume{}, Answers: woken})
	}
	for range unfinished {
		if _, err := await(ctx, e, woken); err != nil {
			return err
		}
	}
	return nil
}

// Wake returns once a session's log is in order. Its queued runs then go on.
func (e *Engine) Wake(ctx context.Context, id string) error {
	_, err := call[mail.Resume](ctx, e, id, mail.Resume{}, mail.Caller{})
	return err
}

// Drain returns once every session has finished its turn and left. It is called once, and Close follows.
func (e *Engine) Drain(ctx context.Context) error {
	done := mail.NewSignal()
	e.deps.Send(e.deps.Supervisor, &mail.Drain{Done: done})
	_, err := await(ctx, e, done)
	return err
}

// Close returns once every session has left and every agent is gone. It is called once.
func (e *Engine) Close() {
	for _, pid := range []*actor.PID{e.deps.Supervisor, e.deps.Admission, e.deps.Writer} {
		done := mail.NewSignal()
		e.deps.Send(pid, &mail.Close{Done: done})
		<-done
	}
	if !e.Feed.Shared {
		e.Feed.Close(fault.RuntimeClosed())
	}
	e.cancel()
}

// Busy reports whether any session is at work.
func (e *Engine) Busy(ctx context.Context) (bool, error) {
	busy := make(chan bool, 1)
	e.deps.Send(e.deps.Supervisor, &mail.IsBusy{Answer: busy})
	return await(ctx, e, busy)
}

// Inspect returns what a session holds.
func (e *Engine) Inspect(ctx context.Context, id string) (mail.View, error) {
	return e.inspect(ctx, id)
}

type commandKey struct{}

// withCommand has the call that carries a request to its session bring the request's key, if it has one.
func withCommand(ctx context.Context, request proto.Message) context.Context {
	if command := mail.CommandOf(request); command != nil || ctx.Value(commandKey{}) != nil {
		return context.WithValue(ctx, commandKey{}, command)
	}
	return ctx
}

// commandFor returns the key of a call that changes its session. Reads on the way have none, and the
// keys of a session's creation and deletion are the whole store's.
func commandFor(ctx context.Context, request any) *messages.CommandDone {
	switch request.(type) {
	case mail.Inspect, mail.Resume, mail.TakeCheckpoint, *mail.Create, *messages.DeleteSessionRequest:
		return nil
	}
	command, _ := ctx.Value(commandKey{}).(*messages.CommandDone)
	return command
}

func (e *Engine) inspect(ctx context.Context, id string) (mail.View, error) {
	return call[mail.View](ctx, e, id, mail.Inspect{}, mail.Caller{})
}

// call sends a request to a session, and waits for its answer.
func call[R any](ctx context.Context, e *Engine, id string, request any, caller mail.Caller) (response R, err error) {
	if err := ctx.Err(); err != nil {
		return response, err
	}
	answers := make(chan *mail.Answer, 1)
	e.deps.Send(e.deps.Supervisor, &mail.Call{
		Session: id, Request: request, Caller: caller, Command: commandFor(ctx, request), NewKey: firstTry(ctx, request),
		Yield: e.deps.Passing != nil && e.deps.Passing(id), Answers: answers,
	})
	answer, err := await(ctx, e, answers)
	switch {
	case err != nil:
		return response, err
	case answer.Failure != nil:
		return response, answer.Failure
	}
	response, ok := answer.Response.(R)
	if !ok {
		return response, wrongAnswer(reflect.TypeOf(answer.Response), reflect.TypeFor[R]())
	}
	return response, nil
}

func wrongAnswer(got, want any) error {
	return fault.New(fault.Internal, "the answer is a %v, and should be a %v; the call may have taken effect", got, want)
}

func await[T any](ctx context.Context, e *Engine, results <-chan T) (result T, err error) {
	select {
	case result = <-results:
		return result, nil
	case <-ctx.Done():
		return result, ctx.Err()
	case <-e.deps.Context.Done():
	}
	select {
	case result = <-results:
		return result, nil
	default:
		return result, fault.RuntimeClosed()
	}
}
