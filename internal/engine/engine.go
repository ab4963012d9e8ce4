// Package engine starts a runtime's actors, and carries requests to them.
package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/agentruntime/agentruntime/actors/session"
	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/internal/feed"
	"github.com/agentruntime/agentruntime/internal/mail"
	"github.com/agentruntime/agentruntime/internal/state"
	"github.com/agentruntime/agentruntime/internal/world"
	"github.com/agentruntime/agentruntime/internal/writer"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/supervision"
)

// Engine is a running set of actors. Its methods block, and are safe for concurrent use.
type Engine struct {
	world  *world.World
	cancel context.CancelFunc
}

// Start spawns the actors. It fills in the world's context, feed and addresses.
func Start(w *world.World) *Engine {
	e := &Engine{world: w}
	w.Context, e.cancel = context.WithCancel(context.Background())
	w.Feed = &feed.Hub{}
	w.Writer = w.System.Root.Spawn(writer.Props(w))
	w.Supervisor = w.System.Root.Spawn(supervision.Props(w, session.Props))
	return e
}

// Recover wakes the sessions that were left unfinished, and returns once their logs are in order.
// One that cannot be woken stops no other, and the supervisor keeps trying it.
func (e *Engine) Recover(ctx context.Context) error {
	unfinished, err := e.world.Store.List(ctx, store.Query{Unfinished: true})
	if err != nil {
		return e.storeError(ctx, err, "")
	}
	woken := make(chan struct{}, len(unfinished))
	for _, info := range unfinished {
		e.world.Send(e.world.Supervisor, &mail.Call{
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

// Close returns once every session has left and every agent is gone. It is called once.
func (e *Engine) Close() {
	done := make(chan struct{})
	closing := &mail.Close{Done: func() { done <- struct{}{} }}
	e.world.Send(e.world.Supervisor, closing)
	<-done
	e.world.Send(e.world.Writer, closing)
	<-done
	e.world.Feed.Close(fault.RuntimeClosed())
	e.cancel()
}

// Busy reports whether any session is at work.
func (e *Engine) Busy(ctx context.Context) (bool, error) {
	busy := make(chan bool, 1)
	e.world.Send(e.world.Supervisor, &mail.IsBusy{Reply: func(b bool) { busy <- b }})
	return await(ctx, e, busy)
}

// Find returns a session's entry in the index, without waking it.
func (e *Engine) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	if e.world.Context.Err() != nil {
		return nil, fault.RuntimeClosed()
	}
	if !storable(idOrName) {
		return nil, fault.NoSession(idOrName)
	}
	info, err := e.world.Store.Find(ctx, idOrName)
	return info, e.storeError(ctx, err, idOrName)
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
	e.world.Send(e.world.Supervisor, &mail.Call{Session: id, Request: request, Reply: func(response any, failure *messages.Failure) {
		answers <- mail.Answer{Response: response, Failure: failure}
	}})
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
	case <-e.world.Context.Done():
	}
	select {
	case result = <-results:
		return result, nil
	default:
		return result, fault.RuntimeClosed()
	}
}

// storeError turns an error from a read of the store into the caller's.
func (e *Engine) storeError(ctx context.Context, err error, session string) error {
	switch _, typed := errors.AsType[*messages.Failure](err); {
	case err == nil || typed:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case e.world.Context.Err() != nil:
		return fault.RuntimeClosed()
	case errors.Is(err, store.ErrNotFound):
		return fault.NoSession(session)
	}
	return fault.InStore(err)
}

// storable reports whether every store can hold the text in its index.
func storable(text string) bool {
	return strings.ToValidUTF8(text, "") == text && !strings.Contains(text, "\x00")
}
