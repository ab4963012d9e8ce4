package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestASocketGetsOnlyWhatTheAPIWouldGiveItsToken(t *testing.T) {
	k := testkit.New(t)
	for _, name := range []string{"mine", "theirs"} {
		k.NewSession(agentruntime.SessionOptions{Name: name}).Prompt("the words of " + name).RequireCompleted()
	}
	mux := http.NewServeMux()
	Mount(mux, func(next http.Handler) http.Handler { return next })
	mux.Handle("/", server.New(k.Runtime, server.Options{Token: "t", Authorize: func(_ context.Context, call *server.Call) error {
		if call.Session.GetName() != "mine" {
			return agentruntime.ErrNotFound
		}
		return nil
	}}))
	site := httptest.NewServer(mux)
	defer site.Close()
	stream := func(token, method, session string) (string, error) {
		socket, _, err := websocket.Dial(k.Context(), site.URL+"/page/stream", nil) //nolint:bodyclose // The socket has taken the body.
		require.NoError(t, err)
		defer func() { _ = socket.CloseNow() }()
		require.NoError(t, wsjson.Write(k.Context(), socket, opening{Token: token, Method: method, Request: json.RawMessage(`{"session": "` + session + `"}`)}))
		body, err := io.ReadAll(websocket.NetConn(k.Context(), socket, websocket.MessageBinary))
		return string(body), err
	}

	body, err := stream("t", "Watch", "mine")
	require.NoError(t, err)
	assert.Contains(t, body, "the words of mine")
	for _, refused := range []struct{ token, session, code string }{
		{"", "mine", "unauthenticated"}, {"guess", "mine", "unauthenticated"}, {"t", "theirs", "not_found"},
	} {
		body, err = stream(refused.token, "Watch", refused.session)
		require.NoError(t, err)
		assert.Contains(t, body, `"code":"`+refused.code+`"`)
		assert.NotContains(t, body, "the words")
	}
	_, err = stream("t", "DeleteSession", "mine")
	assert.Equal(t, websocket.StatusPolicyViolation, websocket.CloseStatus(err))
}
