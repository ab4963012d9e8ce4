package client

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/internal/rpc"
	"github.com/agentruntime/agentruntime/messages"
)

// maxTries is far more than any race with a closing server takes.
const maxTries = 20

// deliver sends a request until a server takes it. No request is carried out twice.
func (c *Client) deliver(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// The request may hold the user's keys, so the folder must be one that nobody else can put a socket in.
	if err := c.options.Home.Prepare(); err != nil {
		return nil, fault.From(err, fault.Invalid)
	}
	last := errors.New("it kept closing")
	for range maxTries {
		response, taken, err := c.send(request)
		switch {
		case ctx.Err() != nil && err != nil:
			return nil, ctx.Err()
		case unreachable(err):
			last = err
			err = c.start(ctx)
		case err != nil && taken:
			return nil, err
		case err != nil:
			last, err = err, nil
		default:
			refused := response.Header.Get(rpc.RefusedHeader)
			if refused == "" {
				return response, nil
			}
			_ = response.Body.Close()
			if refused == rpc.RefusedVersion {
				err = c.retire(ctx, response.Header.Get(rpc.VersionHeader))
			}
			if err == nil {
				err = c.start(ctx)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fault.New(fault.Closed, "no server took the command: %v; see %s", last, c.options.Home.Log())
}

// send makes one try, and reports whether the server may have acted on it.
//
// The body is held back until the handler asks for it, so a connection that breaks before
// then has certainly done nothing. The calls that have no body are all safe to repeat.
func (c *Client) send(original *http.Request) (response *http.Response, taken bool, err error) {
	var asked atomic.Bool
	trace := &httptrace.ClientTrace{Got100Continue: func() { asked.Store(true) }}
	request := original.Clone(httptrace.WithClientTrace(original.Context(), trace))
	if request.ContentLength > 0 {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, true, err
		}
		request.Header.Set("Expect", "100-continue")
	}
	request.Header.Set(rpc.VersionHeader, url.QueryEscape(c.options.Version))
	if c.options.Config != "" {
		request.Header.Set(rpc.ConfigHeader, url.QueryEscape(c.options.Config))
	}
	response, err = c.transport.RoundTrip(request)
	return response, asked.Load(), err
}

// retire stops a server of another version, unless it is in use.
func (c *Client) retire(ctx context.Context, escapedVersion string) error {
	// A new context, as the caller's may hold the details of its own call.
	call, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	call, info := connect.NewClientContext(call)
	info.RequestHeader().Set(rpc.ReplaceHeader, escapedVersion)

	_, err := c.Running.Shutdown(call, &messages.ShutdownRequest{IfIdle: true})
	if failure := rpc.Failure(err); failure != nil && failure.GetCode() != fault.Closed {
		version, _ := url.QueryUnescape(escapedVersion)
		return fault.New(fault.Busy,
			"the running server is version %s, this command is version %s, and the server is at work\n"+
				"try again when it is idle, or interrupt its work with: runtime shutdown", version, c.options.Version)
	}
	// Any other error says that it has gone already.
	return nil
}
