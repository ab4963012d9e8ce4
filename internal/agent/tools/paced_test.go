package tools

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAgentThatReadsNoResultsGetsOnlySoManyCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sent = 4 * openCalls
		var called atomic.Int64
		server := mcp.NewServer(&mcp.Implementation{Name: serverName}, nil)
		server.AddTool(&mcp.Tool{Name: "count", InputSchema: map[string]any{"type": "object"}}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			called.Add(1)
			return &mcp.CallToolResult{}, nil
		})
		in, calls := io.Pipe()
		results, out := io.Pipe()
		// The SDK's writers wait on a mutex, which a bubble does not count as waiting.
		unread := make(chan struct{})
		go func() {
			assert.NoError(t, server.Run(t.Context(), paced{Transport: heldBack{&mcp.IOTransport{Reader: in, Writer: out}, unread}}))
		}()
		go func() {
			fmt.Fprintln(calls, `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2024-11-05"}}`)
			for id := range sent {
				fmt.Fprintf(calls, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"count"}}`+"\n", id)
			}
		}()
		lines := bufio.NewScanner(results)
		unread <- struct{}{}
		require.True(t, lines.Scan())

		synctest.Wait()
		require.EqualValues(t, openCalls, called.Load())

		close(unread)
		for range sent {
			require.True(t, lines.Scan())
		}
		require.EqualValues(t, sent, called.Load())
		require.NoError(t, calls.Close())
		synctest.Wait()
	})
}

// heldBack is a transport whose every write waits for a channel.
type heldBack struct {
	mcp.Transport
	unread chan struct{}
}

type heldConn struct {
	mcp.Connection
	unread chan struct{}
}

func (h heldBack) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := h.Transport.Connect(ctx)
	return heldConn{conn, h.unread}, err
}

func (h heldConn) Write(ctx context.Context, message jsonrpc.Message) error {
	<-h.unread
	return h.Connection.Write(ctx, message)
}
