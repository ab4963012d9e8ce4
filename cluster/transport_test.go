package cluster

import (
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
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
