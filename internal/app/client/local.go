package client

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// maxTries is far more than any race with a closing server takes.
const maxTries = 20

// Options says which home's server a client wants.
type Options struct {
	Home home.Dir
	// Config is the absolute path of the configuration file that the server must use, or empty for any.
	Config  string
	Version string
}

// local is the way to a home's server.
type local struct {
	Options
	transport *http.Transport
	running   func() messagesconnect.RuntimeServiceClient
}

// New returns a client of a home's server. It connects at its first call.
func New(options Options) *Client {
	l := &local{Options: options}
	l.transport = newTransport(func(ctx context.Context, _, _ string) (net.Conn, error) { return options.Home.Dial(ctx) })
	l.running = sync.OnceValue(func() messagesconnect.RuntimeServiceClient {
		return messagesconnect.NewRuntimeServiceClient(doer(l.transport.RoundTrip), anyServer)
	})
	api := messagesconnect.NewRuntimeServiceClient(doer(l.deliver), anyServer, connect.WithCodec(codec{}),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(repeatKeyed), reconnector{moveOn: func() {}}))
	return &Client{RuntimeServiceClient: api, Running: l.running, transport: l.transport, local: l}
}

type noStartKey struct{}

// withoutStarting returns a context whose calls neither start nor replace a home's server.
func withoutStarting(ctx context.Context) context.Context {
	return context.WithValue(ctx, noStartKey{}, true)
}

// deliver sends a request until a server takes it. No request is carried out twice.
func (l *local) deliver(request *http.Request) (*http.Response, error) {
	ctx, retry := request.Context(), newRetryable(request)
	defer retry.release()
	// The request may hold the user's keys, so the folder must be one that nobody else can put a socket in.
	if err := l.Home.Prepare(); err != nil {
		return nil, fault.From(err, fault.Invalid)
	}
	last, mayStart := errors.New("it kept closing"), ctx.Value(noStartKey{}) == nil
	for range maxTries {
		response, err := retry.send(ctx, l.transport, l.address)
		switch {
		case ctx.Err() != nil && err != nil:
			return nil, ctx.Err()
		case unreachable(err) && !mayStart:
			return nil, fault.New(fault.Unavailable, "the server is not running; any command starts it")
		case unreachable(err):
			last = err
			err = l.start(ctx)
		case err != nil && retry.taken():
			return nil, err
		case err != nil:
			last, err = err, nil
		case !mayStart, !retry.refused(response):
			return response, nil
		default:
			if response.Header.Get(rpc.RefusedHeader) == rpc.RefusedVersion {
				err = l.retire(ctx, response.Header.Get(rpc.VersionHeader))
			}
			if err == nil {
				err = l.start(ctx)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fault.New(fault.Closed, "no server took the command: %v; see %s", last, l.Home.Log())
}

func (l *local) address(request *http.Request) {
	request.Header.Set(rpc.VersionHeader, url.QueryEscape(l.Version))
	if l.Config != "" {
		request.Header.Set(rpc.ConfigHeader, url.QueryEscape(l.Config))
	}
}

// retire stops a server of another version, unless it is in use.
func (l *local) retire(ctx context.Context, escapedVersion string) error {
	// A new context, as the caller's may hold the details of its own call.
	call, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	call, info := connect.NewClientContext(call)
	info.RequestHeader().Set(rpc.ReplaceHeader, escapedVersion)

	_, err := l.running().Shutdown(call, &messages.ShutdownRequest{IfIdle: true})
	failure := rpc.Failure(err)
	// If the server does not answer, it has gone already.
	if failure == nil || failure.GetCode() == fault.Closed {
		return nil
	}
	why := "the server is at work\ntry again when it is idle, or interrupt its work with: runtime shutdown"
	if failure.GetCode() == fault.Conflict {
		why = failure.GetMessage()
	}
	version, _ := url.QueryUnescape(escapedVersion)
	return fault.New(fault.Busy, "the running server is version %s, this command is version %s, and %s", version, l.Version, why)
}
