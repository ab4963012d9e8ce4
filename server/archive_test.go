package server_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
)

func exportedPieces(t *testing.T, h host) [][]byte {
	t.Helper()
	stream, err := h.Export(t.Context(), &messages.ExportRequest{Session: "s"})
	require.NoError(t, err)
	var file []byte
	for stream.Receive() {
		file = append(file, stream.Msg().GetData()...)
	}
	require.NoError(t, errors.Join(stream.Err(), stream.Close()))
	return slices.Collect(slices.Chunk(file, 100))
}

func importPieces(t *testing.T, h host, first *messages.ImportRequest, pieces [][]byte) (*messages.SessionInfo, error) {
	t.Helper()
	stream, err := h.Import(t.Context())
	require.NoError(t, err)
	_ = stream.Send(first)
	for _, piece := range pieces {
		_ = stream.Send(&messages.ImportRequest{Data: piece})
	}
	response, err := stream.CloseAndReceive()
	return response.GetSession(), err
}

func TestAnImportTakesAFileInAnyPiecesAndRefusesWithACode(t *testing.T) {
	h := newHost(t, server.Options{})
	pieces := exportedPieces(t, h)

	_, err := importPieces(t, h, &messages.ImportRequest{}, pieces)
	assert.Equal(t, connect.CodeAlreadyExists, connect.CodeOf(err))
	_, err = importPieces(t, h, &messages.ImportRequest{Name: "copy"}, pieces[:len(pieces)-1])
	assert.Equal(t, connect.CodeInvalidArgument, connect.CodeOf(err))
	_, err = importPieces(t, h, &messages.ImportRequest{Name: "copy", Cwd: "."}, pieces)
	assert.Equal(t, connect.CodeInvalidArgument, connect.CodeOf(err))

	session, err := importPieces(t, h, &messages.ImportRequest{Name: "copy"}, pieces)
	require.NoError(t, err)
	assert.Equal(t, "copy", session.GetName())
}

func TestAuthorizeSeesWhatAnImportWouldCreate(t *testing.T) {
	h := newHost(t, server.Options{Authorize: func(_ context.Context, call *server.Call) error {
		if _, ok := call.Request.(*messages.ImportRequest); ok && call.Session != nil && call.Session.GetLabels()["tenant"] != "mine" {
			return errors.New("it is not yours")
		}
		return nil
	}})
	pieces := exportedPieces(t, h)

	_, err := importPieces(t, h, &messages.ImportRequest{Name: "copy"}, pieces)
	assert.Equal(t, connect.CodePermissionDenied, connect.CodeOf(err))
	_, err = importPieces(t, h, &messages.ImportRequest{Name: "copy", Labels: map[string]string{"tenant": "mine"}}, pieces)
	require.NoError(t, err)
}
