package cluster

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	secretHeader = "agentruntime-cluster"
	// connectLimit is how long a link waits for a node that is not there. Proto.Actor then sleeps for two seconds.
	connectLimit = 30 * time.Second
	pingAfter    = 10 * time.Second
)

// transport sets up the gRPC streams of Proto.Actor's remoting.
type transport struct {
	// open ends when the node hangs up.
	open context.Context
	// secret is in the database. It keeps out the other users of a machine whose nodes have no TLS.
	secret  string
	tls     *tls.Config
	largest int
}

func (t transport) credentials() credentials.TransportCredentials {
	if t.tls == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(mutual(t.tls))
}

func (t transport) serverOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.Creds(t.credentials()), grpc.MaxRecvMsgSize(t.largest), grpc.ConnectionTimeout(pingAfter),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
		grpc.StreamInterceptor(t.admit),
		// Proto.Actor's unary methods are not implemented, and panic.
		grpc.UnaryInterceptor(func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
			return nil, status.Error(codes.Unimplemented, "this port is for the nodes of a cluster")
		}),
	}
}

func (t transport) admit(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	known := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(t.secret)) == 1 }
	if !slices.ContainsFunc(metadata.ValueFromIncomingContext(stream.Context(), secretHeader), known) {
		return status.Error(codes.Unauthenticated, "this port is for the nodes of one cluster")
	}
	defer func() {
		if recover() != nil {
			err = status.Error(codes.InvalidArgument, "a message could not be read")
		}
	}()
	return handle(server, stream)
}

func (t transport) dialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithTransportCredentials(t.credentials()), grpc.WithNoProxy(), grpc.WithStreamInterceptor(t.connect),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.5, MaxDelay: 250 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		}),
	}
}

// connect waits for the other node, so that one that comes back is reached at once.
func (t transport) connect(_ context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(t.open, secretHeader, t.secret))
	defer time.AfterFunc(connectLimit, cancel).Stop()
	// Each connection has one stream. Proto.Actor would leave one that is still dialling when the node closes.
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	stream, err := open(ctx, desc, conn, method, append(options, grpc.WaitForReady(true), grpc.OnFinish(func(error) { cancel() }))...)
	if err != nil {
		cancel()
		return nil, err
	}
	return &link{ClientStream: stream}, nil
}

// link hides the error that follows from our own closing. Proto.Actor would take it for a
// failure of the address, and close the link that has replaced this one, and so on without end.
type link struct {
	grpc.ClientStream
	// Proto.Actor also closes the link after a failed send, and then needs the error in order to reconnect.
	closed, failed atomic.Bool
}

func (l *link) SendMsg(message any) error {
	err := l.ClientStream.SendMsg(message)
	if err != nil {
		l.failed.Store(true)
	}
	return err
}

func (l *link) CloseSend() error {
	l.closed.Store(true)
	return l.ClientStream.CloseSend()
}

func (l *link) RecvMsg(message any) error {
	err := l.ClientStream.RecvMsg(message)
	if err != nil && l.closed.Load() && !l.failed.Load() {
		return io.EOF
	}
	return err
}
