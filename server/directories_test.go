package server_test

import (
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/server"
)

func TestOnlyALocalServerTakesAdditionalDirectories(t *testing.T) {
	remote, local := newHost(t, server.Options{}), newHost(t, server.Options{Local: true})
	request := &messages.CreateSessionRequest{Name: "s", Agent: demo.Name, Cwd: t.TempDir(), AdditionalDirectories: []string{t.TempDir()}}
	for _, h := range []host{remote, local} {
		_, err := h.DeleteSession(t.Context(), &messages.DeleteSessionRequest{Session: "s"})
		require.NoError(t, err)
	}

	_, err := remote.CreateSession(t.Context(), request)
	require.ErrorContains(t, err, "without additional_directories")
	created, err := local.CreateSession(t.Context(), request)
	require.NoError(t, err)
	require.Equal(t, request.GetAdditionalDirectories(), created.GetSession().GetAdditionalDirectories())

	_, err = importPieces(t, remote, &messages.ImportRequest{}, exportedPieces(t, local))
	require.Equal(t, connect.CodePermissionDenied, connect.CodeOf(err))
	moved, err := importPieces(t, remote, &messages.ImportRequest{Cwd: t.TempDir()}, exportedPieces(t, local))
	require.NoError(t, err)
	require.Empty(t, moved.GetAdditionalDirectories())
}
