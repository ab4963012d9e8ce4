// Package server serves a runtime's RuntimeService with ConnectRPC, so that gRPC,
// gRPC-Web and curl all work. It also serves gRPC health checks and reflection.
//
// Whoever may call it can run the configured agents in any folder. Set [Options.Token] or
// [Options.Authorize], or serve it on a socket that only its owner can open.
package server

import (
	"context"
	"math"
	"net/http"
	"strings"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// Options configures a handler. The zero value is ready to use.
type Options struct {
	// Version is what GetServer reports.
	Version string
	// Local says that every caller is the server's own user, as on a socket that only its owner can open.
	// Only then may a request carry an environment or MCP servers, which decide what programs run,
	// or a command to check a run with. And only then do errors list what is configured.
	Local bool
	// Token, if set, is the bearer token that every call but a health check must have. Space round it does not count.
	Token string
	// Authorize, if set, decides every call but a health check. See [Call] for when it is asked.
	//
	// An error refuses the call as forbidden, with the error's text. To refuse it otherwise, return
	// or wrap a [messages.FailureCode]. With [agentruntime.ErrNotFound], the caller cannot tell
	// the session from one that does not exist.
	Authorize func(context.Context, *Call) error
	// Serving is what health checks report. By default it is always true.
	Serving func() bool
	// Shutdown begins to stop the server, or says why it will not. It must not wait for the
	// calls in flight, as its own is one of them. If it is nil, the call is unimplemented.
	Shutdown func(context.Context, *messages.ShutdownRequest) error
	// Workspaces says that Authorize checks a fork's cwd and labels, and the workspace of a new or an
	// imported session. Without it, a server that has Authorize and is not Local refuses those.
	Workspaces bool
	// Decides lists the powers that Authorize checks. A server that has Authorize and is not Local refuses the others.
	Decides Powers
}

// New returns the handler, to mount at the root of an [http.Server].
// For gRPC without TLS, enable unencrypted HTTP/2 in that server's [http.Protocols].
func New(rt *agentruntime.Runtime, options Options) http.Handler {
	s := &service{rt: rt, options: options, frames: newFrames()}
	size := sizeLimit{prompt: int64(rt.Limits().PromptBytes)}
	shared := []connect.HandlerOption{
		// This bounds what a compressed request may grow to.
		connect.WithReadMaxBytes(int(min(size.json(), math.MaxInt))),
		// Most clients offer gzip, which costs far more than a local socket saves.
		connect.WithCompressMinBytes(math.MaxInt),
	}
	if !options.Local {
		shared = append(shared, connect.WithInterceptors(remote{}))
	}
	if options.Authorize != nil {
		shared = append(shared, connect.WithInterceptors(authorizer{s}))
	}

	calls := http.NewServeMux()
	calls.Handle(messagesconnect.NewRuntimeServiceHandler(s, shared...))
	reflector := grpcreflect.NewStaticReflector(messagesconnect.RuntimeServiceName, grpchealth.HealthV1ServiceName)
	calls.Handle(grpcreflect.NewHandlerV1(reflector, shared...))
	calls.Handle(grpcreflect.NewHandlerV1Alpha(reflector, shared...))
	guarded := size.guard(exposeResponse(calls))
	if options.Token != "" {
		guarded = guard.RequireToken(strings.TrimSpace(options.Token), guarded)
	}

	mux := http.NewServeMux()
	mux.Handle("/", guarded)
	mux.Handle(healthHandler(options.Serving))
	return mux
}
