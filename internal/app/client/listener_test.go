package client

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

func TestTheListenerDropsACallerThatStalls(t *testing.T) {
	const call = "POST " + messagesconnect.RuntimeServiceResetProcedure + " HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 9\r\n"
	for name, sent := range map[string]string{
		"before its request": "",
		"in its headers":     call,
		"with no token":      call + "\r\n{",
		"in its body":        call + "Authorization: Bearer " + token + "\r\n\r\n{",
		"after a whole call": call + "Authorization: Bearer " + token + "\r\n\r\n{       }",
		"with a huge header": call + "Cookie: " + strings.Repeat("x", 1<<20),
	} {
		synctest.Test(t, func(t *testing.T) {
			n := new(node)
			n.start(t)
			conn, err := n.dial()
			require.NoError(t, err)
			go func() { _, _ = io.WriteString(conn, sent) }()
			require.NoError(t, conn.SetReadDeadline(time.Now().Add(3*time.Minute)))
			_, err = io.ReadAll(conn)
			assert.NoError(t, err, name)
		})
	}
}

func TestTimeOutsSpareALongGRPCStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := streaming(3*time.Minute, finish)
		n.start(t)
		h2 := &http.Transport{Protocols: new(http.Protocols), DialContext: func(context.Context, string, string) (net.Conn, error) { return n.dial() }}
		h2.Protocols.SetUnencryptedHTTP2(true)
		ctx, call := connect.NewClientContext(t.Context())
		call.RequestHeader().Set("Authorization", "Bearer "+token)
		stream, err := messagesconnect.NewRuntimeServiceClient(&http.Client{Transport: h2}, "http://a", connect.WithGRPC()).Watch(ctx, &messages.WatchRequest{})
		require.NoError(t, err)
		assert.Equal(t, []bool{true, true, false}, []bool{stream.Receive(), stream.Receive(), stream.Receive()})
		require.NoError(t, stream.Err())
		require.NoError(t, stream.Close())
	})
}
