package client

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const token = "secret"

// node is a guarded server on pipes in memory, so that a test's clock can be fake.
type node struct {
	messagesconnect.UnimplementedRuntimeServiceHandler
	conns  chan net.Conn
	closed chan struct{}
	close  func()
	server *http.Server

	// front, if set, gets each request in place of the API.
	front http.HandlerFunc
	// call decides the outcome of a unary call, once it has been noted.
	call  func(ctx context.Context) error
	watch func(*messages.WatchRequest, *connect.ServerStream[messages.WatchResponse]) error
	// reply answers a WatchSessions or a Wait.
	reply func(connect.StreamingHandlerConn) error

	mu       sync.Mutex
	requests []any
}

// network starts the nodes, which are named a, b and so on, and returns a client of all of them.
func network(t *testing.T, nodes ...*node) *Client {
	remote, byHost := Remote{Token: token}, map[string]*node{}
	for i, n := range nodes {
		name := string(rune('a' + i))
		remote.Addresses, byHost[name+":80"] = append(remote.Addresses, "http://"+name), n
		n.start(t)
	}
	c := newRemote(remote, func(_ context.Context, _, address string) (net.Conn, error) { return byHost[address].dial() })
	c.transport.Proxy = nil
	t.Cleanup(c.Close)
	return c
}

func (n *node) start(t *testing.T) {
	n.conns, n.closed = make(chan net.Conn), make(chan struct{})
	n.close = sync.OnceFunc(func() { close(n.closed) })
	_, api := messagesconnect.NewRuntimeServiceHandler(n)
	handler := guard.RequireToken(token, guard.Unhurried(api))
	if n.front != nil {
		handler = n.front
	}
	n.server = guard.NewServer(handler, slog.New(slog.DiscardHandler))
	go func() { _ = n.server.Serve(n) }()
	t.Cleanup(func() {
		n.die()
		time.Sleep(time.Second) // A server lingers on a connection that it has closed.
	})
}

func (n *node) die() {
	n.close()
	_ = n.server.Close()
}

func (n *node) dial() (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case <-n.closed:
	default:
		select {
		case n.conns <- far:
			return near, nil
		case <-n.closed:
		}
	}
	return nil, errors.New("connection refused")
}

func (n *node) Accept() (net.Conn, error) {
	select {
	case conn := <-n.conns:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

func (n *node) Close() error   { n.close(); return nil }
func (n *node) Addr() net.Addr { return new(net.TCPAddr) }

func (n *node) note(ctx context.Context, request any) error {
	n.mu.Lock()
	n.requests = append(n.requests, request)
	n.mu.Unlock()
	if n.call == nil {
		return nil
	}
	return n.call(ctx)
}

func (n *node) got() []any {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.requests
}

func (n *node) Prompt(ctx context.Context, r *messages.PromptRequest) (*messages.PromptResponse, error) {
	return &messages.PromptResponse{Run: 1}, n.note(ctx, r)
}

func (n *node) Reset(ctx context.Context, r *messages.ResetRequest) (*messages.ResetResponse, error) {
	return &messages.ResetResponse{}, n.note(ctx, r)
}

func (n *node) Import(ctx context.Context, stream *connect.ClientStream[messages.ImportRequest]) (*messages.ImportResponse, error) {
	var data []byte
	for stream.Receive() {
		data = append(data, stream.Msg().GetData()...)
	}
	if stream.Err() != nil {
		return nil, stream.Err()
	}
	return &messages.ImportResponse{}, n.note(ctx, string(data))
}

func (n *node) Watch(ctx context.Context, r *messages.WatchRequest, stream *connect.ServerStream[messages.WatchResponse]) error {
	stream.ResponseHeader().Set(rpc.SessionHeader, "id")
	if err := n.note(ctx, r); err != nil {
		return err
	}
	return n.watch(r, stream)
}

// dying is a node that dies once it has carried out a call.
func dying() *node {
	n := new(node)
	n.call = func(context.Context) error { n.die(); return nil }
	return n
}

// closing is a node that refuses calls unread.
func closing() *node {
	return &node{front: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(rpc.RefusedHeader, rpc.RefusedClosing)
		_ = connect.NewErrorWriter().Write(w, r, connect.NewError(connect.CodeUnavailable, errors.New("closing")))
	}}
}

// paused is a node that takes connections and answers nothing.
func paused() *node {
	n := new(node)
	n.front = func(http.ResponseWriter, *http.Request) { <-n.closed }
	return n
}
