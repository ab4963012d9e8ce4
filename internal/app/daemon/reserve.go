package daemon

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

const (
	spareDescriptors = 8
	// A connection on a spare descriptor has this long to make its call: on the socket, and on the port.
	socketGrace = 250 * time.Millisecond
	portGrace   = 2 * time.Second
	// acceptPause is how often a listener with no spare looks for a descriptor. Nothing announces one.
	acceptPause = 10 * time.Millisecond
)

// urgentCalls are served on a spare descriptor. They end soon, and let a user see and mend the shortage.
var urgentCalls = []string{
	messagesconnect.RuntimeServiceStopProcedure, messagesconnect.RuntimeServiceParkProcedure,
	messagesconnect.RuntimeServiceDeleteSessionProcedure, messagesconnect.RuntimeServiceShutdownProcedure,
	messagesconnect.RuntimeServicePermitProcedure, messagesconnect.RuntimeServiceAnswerProcedure,
	messagesconnect.RuntimeServiceGetServerProcedure, messagesconnect.RuntimeServiceGetSessionProcedure,
	messagesconnect.RuntimeServiceListSessionsProcedure, rpc.HealthPath, "/metrics",
}

// reserve holds spare descriptors, so that a server which has no others still takes connections.
type reserve struct {
	mu     sync.Mutex
	spares []*os.File
	closed bool
}

func newReserve() *reserve {
	r := &reserve{}
	r.refill()
	return r
}

// refill reports whether it got all of its spares back.
func (r *reserve) refill() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.spares) < spareDescriptors && !r.closed {
		spare, err := os.Open(os.DevNull)
		if err != nil {
			return !fault.OutOfDescriptors(err)
		}
		r.spares = append(r.spares, spare)
	}
	return true
}

// spend frees a descriptor, and reports whether it had one.
func (r *reserve) spend() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.spares) == 0 {
		return false
	}
	_ = r.spares[0].Close()
	r.spares = r.spares[1:]
	return true
}

func (r *reserve) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, spare := range r.spares {
		_ = spare.Close()
	}
	r.spares, r.closed = nil, true
}

// reservedListener accepts on a reserve's descriptors when there are no others.
type reservedListener struct {
	net.Listener
	reserve *reserve
	grace   time.Duration
}

func (l reservedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		switch {
		case fault.OutOfDescriptors(err):
			if !l.reserve.spend() {
				time.Sleep(acceptPause)
			}
		case err != nil || l.reserve.refill():
			return conn, err
		default:
			return &spareConn{Conn: conn, of: l, idle: time.AfterFunc(l.grace, func() { _ = conn.Close() })}, nil
		}
	}
}

// spareConn is a connection that may keep its descriptor only for one urgent call.
type spareConn struct {
	net.Conn
	of reservedListener
	// idle closes it while it is in no such call.
	idle *time.Timer
}

func (c *spareConn) Close() error {
	defer c.of.reserve.refill()
	return c.Conn.Close()
}

type spareKey struct{}

// rationed has a server refuse all but the urgent calls on a spare descriptor, and say why.
func rationed(server *http.Server) *http.Server {
	next, writer := server.Handler, connect.NewErrorWriter()
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		if secured, ok := conn.(*tls.Conn); ok {
			conn = secured.NetConn()
		}
		return context.WithValue(ctx, spareKey{}, conn)
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, spare := r.Context().Value(spareKey{}).(*spareConn); spare {
			w.Header().Set("Connection", "close")
			if !slices.Contains(urgentCalls, r.URL.Path) {
				_ = writer.Write(w, r, rpc.Error(fault.NoDescriptors(fault.Limit)))
				return
			}
			conn.idle.Stop()
			defer conn.idle.Reset(conn.of.grace)
		}
		next.ServeHTTP(w, r)
	})
	return server
}
