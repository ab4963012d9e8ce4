package client

import (
	"context"
	"errors"
	"io"
	"math"
	"time"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

const (
	// clusterPatience is how long a broken Watch looks for a server among several. It outlasts a lease and a restart.
	clusterPatience = time.Minute
	// lonePatience is the same for one address, which may be a balancer's or that of a server that is restarting.
	lonePatience = 5 * time.Second
	// restartPatience is the same for a stream about a run that outlives its server.
	restartPatience = time.Minute
	// steadyAfter is how long a quiet stream must last to count as having worked.
	steadyAfter = 30 * time.Second

	firstPause, longestPause = 20 * time.Millisecond, time.Second
)

type outlastKey struct{}

// Outlast returns a context whose Watch goes on across a crash or a restart of the server, as a run
// that carries on does. The cause is the error that broke an earlier Watch, or nil.
//
// After a crash it starts a home's server again. After a shutdown it only waits for one.
func Outlast(ctx context.Context, cause error) context.Context {
	return context.WithValue(ctx, outlastKey{}, &cause)
}

// Lost reports whether an error says that the server went away, and nothing about the call.
func Lost(err error) bool {
	return !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) && serverLost(context.Background(), err)
}

// reconnector makes the streams that can be resumed do so by themselves.
type reconnector struct {
	// patience is that of a plain Watch, which with zero does not reconnect.
	patience time.Duration
	moveOn   func()
}

func (r reconnector) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return func(ctx context.Context, spec connect.Spec) connect.StreamingClientConn {
		s := &stream{ctx: ctx, moveOn: r.moveOn, open: func(ctx context.Context) connect.StreamingClientConn { return next(ctx, spec) }}
		cause, outlast := ctx.Value(outlastKey{}).(*error)
		switch watch := spec.Procedure == messagesconnect.RuntimeServiceWatchProcedure; {
		case watch && outlast:
			s.place, s.patience, s.revives, s.broke = new(watchPlace), restartPatience, true, *cause
		case watch && r.patience > 0:
			s.place, s.patience = new(watchPlace), r.patience
		case spec.Procedure == messagesconnect.RuntimeServiceWaitProcedure:
			s.place, s.patience, s.revives = new(waitPlace), restartPatience, true
		case spec.Procedure == messagesconnect.RuntimeServiceWatchSessionsProcedure:
			s.place, s.patience = new(feedPlace), math.MaxInt64
		default:
			return next(ctx, spec)
		}
		s.connect()
		return s
	}
}

func (reconnector) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc { return next }

func (reconnector) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return next
}

// stream reconnects, goes on from its place, and keeps heartbeats to itself.
type stream struct {
	connect.StreamingClientConn
	ctx    context.Context
	open   func(context.Context) connect.StreamingClientConn
	moveOn func()
	place  place
	// patience is how long it looks for a server, and revives whether it may start a home's after a crash.
	patience time.Duration
	revives  bool

	opened time.Time
	// waited is the sum of the pauses since the stream last worked, and broke is why it then stopped.
	waited time.Duration
	broke  error
}

func (s *stream) connect() {
	ctx := s.ctx
	// A shutdown would never hold if those who listen started the server again.
	if s.broke != nil && (!s.revives || rpc.Failure(s.broke).GetCode() == fault.Closed) {
		ctx = withoutStarting(ctx)
	}
	s.StreamingClientConn, s.opened = s.open(ctx), time.Now()
}

func (s *stream) Send(request any) error {
	err := s.StreamingClientConn.Send(s.place.begin(request))
	if s.worthRetrying(err) {
		return io.EOF // Receive meets the error again, and reconnects.
	}
	return err
}

func (s *stream) Receive(response any) error {
	for {
		switch err := s.StreamingClientConn.Receive(response); {
		case err == nil:
			if s.waited, s.broke = 0, nil; s.place.advance(response) {
				return nil
			}
		case !s.worthRetrying(err):
			return err
		default:
			if err := s.reconnect(err); err != nil {
				return err
			}
		}
	}
}

// worthRetrying is false if no server was ever reached, as the address is then more likely wrong than down.
func (s *stream) worthRetrying(err error) bool {
	return serverLost(s.ctx, err) && (s.broke != nil || !offeredToAll(err))
}

func (s *stream) reconnect(cause error) error {
	if s.broke == nil || (!offeredToAll(cause) && time.Since(s.opened) > steadyAfter) {
		s.waited, s.broke = 0, cause
	}
	if rpc.Failure(cause).GetCode() == fault.Closed && s.revives {
		s.broke = cause
	}
	request := s.place.resume(s.ResponseHeader().Get(rpc.SessionHeader))
	if request == nil || s.waited >= s.patience {
		return s.broke
	}
	wait := min(max(s.waited, firstPause), longestPause)
	s.waited += wait
	if err := pause(s.ctx, wait); err != nil {
		return err
	}

	_ = s.CloseResponse()
	s.moveOn()
	s.connect()
	if err := s.StreamingClientConn.Send(request); err != nil && !errors.Is(err, io.EOF) && !serverLost(s.ctx, err) {
		return err
	}
	return s.CloseRequest()
}
