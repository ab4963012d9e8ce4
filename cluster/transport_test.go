package cluster

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
)

var errCut = errors.New("the connection was cut")

type cutStream struct{ grpc.ClientStream }

func (cutStream) SendMsg(any) error { return io.EOF }
func (cutStream) RecvMsg(any) error { return errCut }
func (cutStream) CloseSend() error  { return nil }

func TestALinkThatBrokeSaysSoThoughItWasClosedSince(t *testing.T) {
	closed, broken := &link{ClientStream: cutStream{}}, &link{ClientStream: cutStream{}}
	require.Error(t, broken.SendMsg(nil))
	require.NoError(t, errors.Join(closed.CloseSend(), broken.CloseSend()))

	require.ErrorIs(t, closed.RecvMsg(nil), io.EOF)
	require.ErrorIs(t, broken.RecvMsg(nil), errCut)
}

func TestALinkThatIsStillDiallingEndsWithItsNode(t *testing.T) {
	open, hangUp := context.WithCancel(t.Context())
	conn, err := grpc.NewClient("unix://"+t.TempDir()+"/nobody", transport{open: open}.dialOptions()...)
	require.NoError(t, err)

	hangUp()
	_, err = remote.NewRemotingClient(conn).Receive(context.WithoutCancel(open))

	require.Error(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for state := conn.GetState(); state != connectivity.Shutdown; state = conn.GetState() {
		require.True(t, conn.WaitForStateChange(ctx, state), "it is still %v", state)
	}
}
