package agentruntime

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// Runtime hosts sessions. Two can live in one process, on different stores.
type Runtime struct{ core *wiring.Core }

// Open starts a runtime. Sessions that an earlier one left unfinished are put in order before
// it returns: the run that was in flight is interrupted unless it carries on, and queued runs go on.
func Open(ctx context.Context, config Config) (*Runtime, error) {
	o := &opening{done: make(chan struct{})}
	defer close(o.done)
	core, err := wiring.Open(ctx, config.wiring(o))
	if err != nil {
		return nil, failed(ctx, err)
	}
	o.rt = &Runtime{core}
	return o.rt, nil
}

// Close refuses new work, interrupts the runs in progress, and ends every agent.
// Queued runs stay stored. A node first gives its turns time to finish, and hands its sessions
// to the others. If the context ends first, closing goes on in the background.
func (rt *Runtime) Close(ctx context.Context) error {
	closed := make(chan error, 1)
	go func() { closed <- rt.core.Close() }()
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
func (rt *Runtime) Limits() Limits { return Limits(rt.core.Limits) }

// Busy reports whether any session has a run, a queue or a command in progress.
func (rt *Runtime) Busy(ctx context.Context) (bool, error) { return rt.core.Busy(ctx) }

// Do carries out a request of the RuntimeService, such as a [messages.ResetRequest], and returns
// its response. It serves hosts that pass messages on; the methods of [Session] are built on it.
// Watch, WatchSessions and Wait have methods of their own, and the requests about a server are not the runtime's.
//
// A request's Env, CallerServers and AdditionalDirectories decide what programs run and what they reach.
// Clear them if it comes from anyone else.
func (rt *Runtime) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	ctx, request = keyed(ctx, request)
	response, err := rt.core.Do(ctx, request)
	return typedResponse(response, rt.core.WithChoices(ctx, err))
}

// Watch gives a session's events once and in order, in batches.
func (rt *Runtime) Watch(ctx context.Context, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	if request.GetAsStored() {
		return rt.core.Watch(ctx, request)
	}
	return typedEvents(rt.core.Watch(ctx, request))
}

// WatchSessions is one feed for all sessions: it gives each that has the labels, and then every change, creation
// and deletion, on any node. With a response's cursor, it goes on from there instead. A response may hold no change.
func (rt *Runtime) WatchSessions(ctx context.Context, request *messages.WatchSessionsRequest) iter.Seq2[*messages.WatchSessionsResponse, error] {
	return typedChanges(rt.core.WatchSessions(ctx, request))
}

// Wait is [Session.Wait] for hosts that pass messages on. Its responses are empty heartbeats, but for the last.
func (rt *Runtime) Wait(ctx context.Context, request *messages.WaitRequest) iter.Seq2[*messages.WaitResponse, error] {
	return rt.core.Wait(ctx, request)
}

func ask[R proto.Message](ctx context.Context, rt *Runtime, request proto.Message) (R, error) {
	response, err := rt.Do(ctx, request)
	typed, ok := response.(R)
	if err == nil && !ok {
		err = fault.New(fault.Internal, "the answer to a %T is a %T", request, response)
	}
	return typed, err
}
