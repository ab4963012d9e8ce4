package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// clusterPatience is how long a broken Watch looks for a server among several. It outlasts a lease and a restart.
	clusterPatience = time.Minute
	// lonePatience is the same for one address, which may be a balancer's or that of a server that is restarting.
	lonePatience = 5 * time.Second
	// steadyAfter is how long a quiet stream must last to count as having worked.
	steadyAfter = 30 * time.Second

	firstPause, longestPause = 20 * time.Millisecond, time.Second
)

// watch is a Watch stream that reconnects, and goes on from its last event.
type watch struct {
	connect.StreamingClientConn
	ctx    context.Context
	remote *remote
	open   func() connect.StreamingClientConn

	request *messages.WatchRequest
	opened  time.Time
	// waited is the sum of the pauses since the stream last worked, and broke is why it then stopped.
	waited time.Duration
	broke  error
}

func newWatch(ctx context.Context, r *remote, open func() connect.StreamingClientConn) *watch {
	return &watch{StreamingClientConn: open(), ctx: ctx, remote: r, open: open, opened: time.Now()}
}

func (w *watch) Send(request any) error {
	w.request = proto.CloneOf(request.(*messages.WatchRequest))
	err := w.StreamingClientConn.Send(request)
	if serverLost(w.ctx, err) && !offeredToAll(err) {
		return io.EOF // Receive meets the error again, and reconnects.
	}
	return err
}

func (w *watch) Receive(response any) error {
	for {
		err := w.StreamingClientConn.Receive(response)
		if err == nil {
			if events := response.(*messages.WatchResponse).GetEvents(); len(events) > 0 {
				w.request.After = events[len(events)-1].GetSeq()
			}
			w.waited, w.broke = 0, nil
			return nil
		}
		// If no server was ever reached, the address is more likely wrong than down.
		if !serverLost(w.ctx, err) || (w.broke == nil && offeredToAll(err)) {
			return err
		}
		if err := w.reconnect(err); err != nil {
			return err
		}
	}
}

func (w *watch) reconnect(cause error) error {
	if w.broke == nil || (!offeredToAll(cause) && time.Since(w.opened) > steadyAfter) {
		w.waited, w.broke = 0, cause
	}
	patience := lonePatience
	if len(w.remote.Addresses) > 1 {
		patience = clusterPatience
	}
	if w.waited >= patience {
		return w.broke
	}
	wait := min(max(w.waited, firstPause), longestPause)
	w.waited += wait
	if err := pause(w.ctx, wait); err != nil {
		return err
	}

	w.request.Session = cmp.Or(w.ResponseHeader().Get(rpc.SessionHeader), w.request.GetSession())
	_ = w.CloseResponse()
	w.remote.moveOn()
	w.StreamingClientConn, w.opened = w.open(), time.Now()
	if err := w.StreamingClientConn.Send(w.request); err != nil && !errors.Is(err, io.EOF) && !serverLost(w.ctx, err) {
		return err
	}
	return w.CloseRequest()
}
