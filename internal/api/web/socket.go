package web

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// openingTimeout is how long a socket may stay open before it has shown a token.
const openingTimeout = 10 * time.Second

// opening is the one message that the page sends. A browser cannot give a WebSocket a header, so the token is in here.
type opening struct {
	Token   string          `json:"token"`
	Method  string          `json:"method"`
	Request json.RawMessage `json:"request"`
}

var lastingStreams = map[string]string{
	"Watch":         messagesconnect.RuntimeServiceWatchProcedure,
	"WatchSessions": messagesconnect.RuntimeServiceWatchSessionsProcedure,
}

// relay carries one of the API's streams over a WebSocket. All of a browser's tabs share six
// HTTP/1.1 connections to a server, which streams would use up; WebSockets are not among those.
//
// The call is made as any other client's, so whatever guards the API decides it.
func relay(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The port has checked the origin, and knows the names by which a proxy may pass it on.
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		opened, cancel := context.WithTimeout(r.Context(), openingTimeout)
		defer cancel()
		var call opening
		if wsjson.Read(opened, socket, &call) != nil {
			return
		}
		procedure, ok := lastingStreams[call.Method]
		if !ok {
			_ = socket.Close(websocket.StatusPolicyViolation, "only Watch and WatchSessions are served here")
			return
		}

		ctx := socket.CloseRead(r.Context())
		envelope := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(call.Request))), call.Request...)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, procedure, bytes.NewReader(envelope))
		if err != nil {
			return
		}
		request.Header = http.Header{"Authorization": {"Bearer " + call.Token}, "Content-Type": {"application/connect+json"}}
		api.ServeHTTP(&socketWriter{Writer: websocket.NetConn(ctx, socket, websocket.MessageBinary), header: http.Header{}}, request)
		_ = socket.Close(websocket.StatusNormalClosure, "")
	})
}

// socketWriter sends a response's body alone. That of a Connect stream holds its error too.
type socketWriter struct {
	io.Writer
	header http.Header
}

func (w *socketWriter) Header() http.Header { return w.header }
func (*socketWriter) WriteHeader(int)       {}
func (*socketWriter) Flush()                {}
