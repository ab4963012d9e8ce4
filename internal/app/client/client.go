// Package client reaches a home's server, which it starts or replaces when needed, or remote servers.
package client

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// anyServer stands in for the address, which is chosen when a request is sent.
const anyServer = "http://localhost"

// Client is the API of a server. A call starts a home's server if there is none.
type Client struct {
	messagesconnect.RuntimeServiceClient
	// Running returns the same API, but one that never starts or replaces a server. Few commands need it.
	Running func() messagesconnect.RuntimeServiceClient

	transport *http.Transport
	// One of these two is set.
	local  *local
	remote *remote
}

type doer func(*http.Request) (*http.Response, error)

func (d doer) Do(request *http.Request) (*http.Response, error) { return d(request) }

// Remote reports whether the server was named by its address. Such a client sends no environment.
func (c *Client) Remote() bool { return c.remote != nil }

// RoundTrip passes on a request that came from a port, with a remote caller's rights.
// Of its URL only the path and the query count. It suits a [net/http/httputil.ReverseProxy].
func (c *Client) RoundTrip(original *http.Request) (*http.Response, error) {
	request := original.Clone(original.Context())
	request.URL.Scheme, request.URL.Host, request.Host = "http", "localhost", ""
	// These headers were meant for the port, which has checked them.
	for _, name := range []string{"Authorization", "Origin", "Cookie", rpc.ConfigHeader, rpc.ReplaceHeader} {
		request.Header.Del(name)
	}
	if c.Remote() {
		return c.remote.deliver(request)
	}
	request.Header.Set(rpc.RemoteHeader, "true")
	return c.local.deliver(request)
}

// Close lets go of the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// PromptBytes returns the size of the largest prompt that the server takes.
func (c *Client) PromptBytes(ctx context.Context) (int, error) {
	ctx, call := connect.NewClientContext(ctx)
	if _, err := c.GetServer(ctx, &messages.GetServerRequest{}); err != nil {
		return 0, err
	}
	size, _ := strconv.Atoi(call.ResponseHeader().Get(rpc.PromptBytesHeader))
	return limits.Limits{PromptBytes: size}.OrDefault().PromptBytes, nil
}

// StopServer returns once the server is gone, and reports whether there was one.
func (c *Client) StopServer(ctx context.Context) (found bool, err error) {
	if c.Remote() {
		return true, c.stopRemote(ctx)
	}
	return c.stopLocal(ctx)
}

func notStopped(err error) error { return fmt.Errorf("the server did not stop: %w", err) }
