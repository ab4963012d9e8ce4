// Package server serves a runtime's RuntimeService with ConnectRPC, so that gRPC,
// gRPC-Web and curl all work. It also serves gRPC health checks and reflection.
//
// The handler does not authenticate its callers. Serve it on a Unix socket, or
// behind a handler that does.
package server

import (
	"context"
	"math"
	"net/http"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/limits"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// Options configures a handler. The zero value is ready to use.
type Options struct {
	// Version is what GetServer reports.
	Version string
	// PromptBytes is the runtime's limit of that name. A request may be a little larger. Default 32 MiB.
	PromptBytes int
	// Local says that every caller is the server's own user, as on a socket that only its owner
	// can open. Only then may a request carry an environment, which decides what programs run.
	Local bool
	// Shutdown begins to stop the server, or says why it will not. It must not wait for the
	// calls in flight, as its own is one of them. If it is nil, the call is unimplemented.
	Shutdown func(context.Context, *messages.ShutdownRequest) error
}

// New returns the handler, to mount at the root of an [http.Server].
// For gRPC without TLS, enable unencrypted HTTP/2 in that server's [http.Protocols].
func New(rt *agentruntime.Runtime, options Options) http.Handler {
	options.PromptBytes = limits.Limits{PromptBytes: options.PromptBytes}.OrDefault().PromptBytes
	size := sizeLimit{prompt: int64(options.PromptBytes)}
	shared := connect.WithHandlerOptions(
		// This bounds what a compressed request may grow to.
		connect.WithReadMaxBytes(int(min(size.json(), math.MaxInt))),
		// Most clients offer gzip, which costs far more than a local socket saves.
		connect.WithCompressMinBytes(math.MaxInt),
	)

	mux := http.NewServeMux()
	mux.Handle(messagesconnect.NewRuntimeServiceHandler(&service{rt: rt, options: options}, shared))
	mux.Handle(grpchealth.NewHandler(grpchealth.NewStaticChecker(messagesconnect.RuntimeServiceName), shared))
	reflector := grpcreflect.NewStaticReflector(messagesconnect.RuntimeServiceName, grpchealth.HealthV1ServiceName)
	mux.Handle(grpcreflect.NewHandlerV1(reflector, shared))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector, shared))
	return size.guard(mux)
}
