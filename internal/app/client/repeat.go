package client

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/verb"
	"github.com/agentruntime/agentruntime/messages"
)

// repeater sends a call again, to the next server, if it may have been carried out but is safe to repeat.
type repeater struct{ *remote }

func (r repeater) wrap(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		message := request.Any().(proto.Message)
		defer forRemote(message)()
		response, err := next(ctx, request)
		for range r.Addresses {
			if !serverLost(ctx, err) || offeredToAll(err) || (!repeatable(message) && !r.turnedAway(err)) {
				break
			}
			r.moveOn()
			again, errAgain := next(ctx, request)
			// Keep the first error: "no server is left" would hide that the first server may have taken the call.
			if offeredToAll(errAgain) {
				break
			}
			response, err = again, errAgain
		}
		return response, err
	}
}

// repeatKeyed is the same for a home's server, which it starts again after a crash.
func repeatKeyed(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		response, err := next(ctx, request)
		if keyed(request.Any()) && serverLost(ctx, err) && rpc.Failure(err) == nil {
			return next(ctx, request)
		}
		return response, err
	}
}

func keyed(request any) bool {
	r, ok := request.(interface{ GetKey() string })
	return ok && r.GetKey() != ""
}

// forRemote takes the environment out of a request and gives a prompt a key, until undo.
func forRemote(request proto.Message) (undo func()) {
	message := request.ProtoReflect()
	if env := message.Descriptor().Fields().ByName("env"); env != nil {
		message.Clear(env)
	}
	if prompt, ok := request.(*messages.PromptRequest); ok && prompt.GetKey() == "" {
		prompt.Key = rand.Text()
		// A caller that sends the same request again means another run.
		return func() { prompt.Key = "" }
	}
	return func() {}
}

// repeatable leaves out the verbs that need the session's id, which a client does not have, unless a key stands for it.
func repeatable(request proto.Message) bool {
	v := verb.Of(request)
	return v.Repeat && (!v.Pin || keyed(request))
}

// turnedAway reports whether a node has refused a call because it is closing. In a cluster such a call has had no effect.
func (r repeater) turnedAway(err error) bool {
	return len(r.Addresses) > 1 && rpc.Failure(err).GetCode() == fault.Closed
}

// serverLost reports whether an error is one server's trouble, which another or a later one may not have.
func serverLost(ctx context.Context, err error) bool {
	if err == nil || ctx.Err() != nil {
		return false
	}
	if failure := rpc.Failure(err); failure != nil {
		return failure.GetCode() == fault.Closed || failure.GetCode() == fault.Unavailable || failure.GetCode() == fault.Store
	}
	// Connect wraps io.EOF as CodeUnknown when a stream ends properly, and as CodeInternal when it is cut between messages.
	return !connect.IsWireError(err) && (!errors.Is(err, io.EOF) || connect.CodeOf(err) != connect.CodeUnknown)
}

// offeredToAll reports whether deliver has found no server for the call.
func offeredToAll(err error) bool {
	return rpc.Failure(err).GetCode() == fault.Unavailable && !connect.IsWireError(err)
}
