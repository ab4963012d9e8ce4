// Package client reaches a home's server, and starts or replaces it when needed.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/home"
	"github.com/agentruntime/agentruntime/internal/limits"
	"github.com/agentruntime/agentruntime/internal/rpc"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// Options says which server a client wants.
type Options struct {
	Home home.Dir
	// Config is the absolute path of the configuration file that the server must use, or empty for any.
	Config  string
	Version string
}

// Client is the API of a home's server. A call starts the server if there is none.
type Client struct {
	messagesconnect.RuntimeServiceClient
	// Running is the same API, but never starts or replaces a server.
	Running messagesconnect.RuntimeServiceClient

	options   Options
	transport *http.Transport
}

// unreachableError says that no connection could be made.
type unreachableError struct{ error }

func unreachable(err error) bool { return errors.As(err, new(unreachableError)) }

// New returns a client. It connects at its first call.
func New(options Options) *Client {
	c := &Client{options: options}
	c.transport = &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := options.Home.Dial(ctx)
			if err != nil {
				return nil, unreachableError{err}
			}
			return conn, nil
		},
		DisableCompression: true,
		ReadBufferSize:     64 << 10,
		// A body is never sent unasked: see send.
		ExpectContinueTimeout: 1<<63 - 1,
	}
	const address = "http://localhost"
	c.RuntimeServiceClient = messagesconnect.NewRuntimeServiceClient(doer(c.deliver), address)
	c.Running = messagesconnect.NewRuntimeServiceClient(doer(c.transport.RoundTrip), address)
	return c
}

type doer func(*http.Request) (*http.Response, error)

func (d doer) Do(request *http.Request) (*http.Response, error) { return d(request) }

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

// StopServer returns once the home's server is gone, and reports whether there was one.
func (c *Client) StopServer(ctx context.Context) (found bool, err error) {
	dir := c.options.Home
	var stopping int // the pid of the server that was asked
	err = dir.Await(ctx, func() (bool, error) {
		if locked, err := dir.Locked(); err != nil || !locked {
			return true, err
		}
		found = true
		if stopping != 0 {
			// Another command may start the next server before the lock is seen to be free.
			pid := dir.PID()
			return pid != stopping && pid != 0, nil
		}
		server, err := c.Running.GetServer(ctx, &messages.GetServerRequest{})
		if err == nil {
			_, err = c.Running.Shutdown(ctx, &messages.ShutdownRequest{})
		}
		if err == nil {
			stopping = int(server.GetPid())
		} else if connect.IsWireError(err) {
			return false, fmt.Errorf("the server did not stop: %w", err)
		}
		// With no answer, it is starting or already closing.
		return false, nil
	})
	return found, err
}
