package tools

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// openCalls is how many calls may be on one way to an agent until it has read their answers. Further ones wait unread.
const openCalls = 32

// paced is a transport that stops reading while too many calls are open. The SDK takes any number.
type paced struct {
	mcp.Transport
	// revoked ends a wait.
	revoked <-chan struct{}
}

func (p paced) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := p.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &pacedConn{Connection: conn, revoked: p.revoked, answered: make(chan struct{}, 1), open: map[jsonrpc.ID]bool{}}, nil
}

type pacedConn struct {
	mcp.Connection
	revoked  <-chan struct{}
	answered chan struct{}

	mu   sync.Mutex
	open map[jsonrpc.ID]bool
}

func (c *pacedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	call, _ := message.(*jsonrpc.Request)
	for call != nil && call.IsCall() && !c.admit(call.ID) {
		select {
		case <-c.answered:
		case <-c.revoked:
			return nil, errRevoked
		}
	}
	return message, err
}

// admit also holds back a call whose id is in use, since each must have an answer of its own.
func (c *pacedConn) admit(id jsonrpc.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) >= openCalls || c.open[id] {
		return false
	}
	c.open[id] = true
	return true
}

func (c *pacedConn) Write(ctx context.Context, message jsonrpc.Message) error {
	err := c.Connection.Write(ctx, message)
	if answer, ok := message.(*jsonrpc.Response); ok {
		c.mu.Lock()
		delete(c.open, answer.ID)
		c.mu.Unlock()
		select {
		case c.answered <- struct{}{}:
		default:
		}
	}
	return err
}
