// Package engine starts a runtime's actors, and carries requests to them.
package engine

import (
	"context"

	"github.com/agentruntime/agentruntime/actors/session"
	"github.com/agentruntime/agentruntime/actors/writer"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/supervision"
)

// Engine is a running set of actors. Its methods block, and are safe for concurrent use.
type Engine struct {
	Reader
	deps   *deps.Deps
	cancel context.CancelFunc
}

// Start spawns the actors. It fills in the context and the addresses, and the feed if there is none.
func Start(w *deps.Deps) *Engine {
	e := &Engine{deps: w}
	w.Context, e.cancel = context.WithCancel(context.Background())
	if w.Feed == nil {
		w.Feed = &feed.Hub{}
	}
	e.Reader = Reader{Life: w.Context, Store: w.Store, Feed: w.Feed, Limits: w.Limits}
	w.Writer = w.System.Root.Spawn(writer.Props(w))
	w.Supervisor = w.System.Root.Spawn(supervision.Props(w, session.Props))
	return e
}

// Recover wakes the sessions that were left unfinished, and returns once their logs are in order.
// One that cannot be woken stops no other, and the supervisor keeps trying it.
func (e *Engine) Recover(ctx context.Context) error {
	unfinished, err := e.deps.Store.List(ctx, store.Query{Unfinished: true})
	if err != nil {
		return e.StoreError(ctx, err, "")
	}
	woken := make(chan struct{}, len(unfinished))
	for _, info := range unfinished {
		e.deps.Send(e.deps.Supervisor, &mail.Call{
			Session: info.GetId(), Request: mail.Resume{}, Reply: func(any, *messages.Failure) { woken <- struct{}{} },
		})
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
	_, err := call[any](ctx, e, id, mail.Resume{})
	return err
}

// Drain returns once every session has finished its turn and left. It is called once, and Close follows.
func (e *Engine) Drain(ctx context.Context) error {
	done := make(chan struct{})
	e.deps.Send(e.deps.Supervisor, &mail.Drain{Done: func() { close(done) }})
	_, err := await(ctx, e, done)
	return err
}

// Close returns once every session has left and every agent is gone. It is called once.
func (e *Engine) Close() {
	done := make(chan struct{})
	closing := &mail.Close{Done: func() { done <- struct{}{} }}
	e.deps.Send(e.deps.Supervisor, closing)
	<-done
	e.deps.Send(e.deps.Writer, closing)
	<-done
	if !e.Feed.Shared {
		e.Feed.Close(fault.RuntimeClosed())
	}
	e.cancel()
}

// Busy reports whether any session is at work.
func (e *Engine) Busy(ctx context.Context) (bool, error) {
	busy := make(chan bool, 1)
	e.deps.Send(e.deps.Supervisor, &mail.IsBusy{Reply: func(b bool) { busy <- b }})
	return await(ctx, e, busy)
}

// State returns a session's committed state.
func (e *Engine) State(ctx context.Context, id string) (*state.State, error) {
	return call[*state.State](ctx, e, id, mail.Inspect{})
}

// call sends a request to a session, and waits for its answer.
func call[R any](ctx context.Context, e *Engine, id string, request any) (response R, err error) {
	if err := ctx.Err(); err != nil {
		return response, err
	}
	answers := make(chan mail.Answer, 1)
	e.deps.Send(e.deps.Supervisor, &mail.Call{
		Session: id, Request: request, Yield: e.deps.Passing != nil && e.deps.Passing(id),
		Reply: func(response any, failure *messages.Failure) {
			answers <- mail.Answer{Response: response, Failure: failure}
		},
	})
	answer, err := await(ctx, e, answers)
	switch {
	case err != nil:
		return response, err
	case answer.Failure != nil:
		return response, answer.Failure
	}
	response, _ = answer.Response.(R)
	return response, nil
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
