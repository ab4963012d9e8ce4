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
// it returns: the run that was in flight is interrupted, and queued runs go on.
func Open(ctx context.Context, config Config) (*Runtime, error) {
	core, err := wiring.Open(ctx, config.wiring())
	if err != nil {
		return nil, failed(ctx, err)
	}
	return &Runtime{core}, nil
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
// Watch has a method of its own, and the requests about a server are not the runtime's.
//
// A request's Env, CallerServers and AdditionalDirectories decide what programs run and what they reach.
// Clear them if it comes from anyone else.
func (rt *Runtime) Do(ctx context.Context, request proto.Message) (proto.Message, error) {
	return typedResponse(rt.core.Do(ctx, request))
}

// Watch gives a session's events once and in order, in batches.
func (rt *Runtime) Watch(ctx context.Context, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	if request.GetAsStored() {
		return rt.core.Watch(ctx, request)
	}
	return typedEvents(rt.core.Watch(ctx, request))
}

func ask[R proto.Message](ctx context.Context, rt *Runtime, request proto.Message) (R, error) {
	response, err := rt.Do(ctx, request)
	typed, ok := response.(R)
	if err == nil && !ok {
		err = fault.New(fault.Internal, "the answer to a %T is a %T", request, response)
	}
	return typed, err
}
