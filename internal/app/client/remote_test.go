package client

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func failing(code messages.FailureCode) *node {
	return &node{call: func(context.Context) error { return rpc.Error(fault.New(code, "no")) }}
}

func TestACallThatWasNotTakenGoesToTheNextServer(t *testing.T) {
	gateway := func() *node {
		return &node{front: func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no upstream", http.StatusBadGateway) }}
	}
	for name, first := range map[string]func() *node{"dead": nil, "closing": closing, "paused": paused, "a proxy with no server": gateway} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				clientOf := func(b *node) *Client {
					if first != nil {
						return network(t, first(), b)
					}
					a := new(node)
					defer a.die()
					return network(t, a, b)
				}
				b := new(node)
				_, err := clientOf(b).Reset(t.Context(), &messages.ResetRequest{Session: "s", Env: []string{"KEY=secret"}})
				require.NoError(t, err)
				require.Len(t, b.got(), 1)
				assert.Empty(t, b.got()[0].(*messages.ResetRequest).GetEnv())

				b = new(node)
				stream, err := clientOf(b).Import(t.Context())
				require.NoError(t, err)
				for _, piece := range []string{"one ", "two"} {
					require.NoError(t, stream.Send(&messages.ImportRequest{Data: []byte(piece)}))
				}
				_, err = stream.CloseAndReceive()
				require.NoError(t, err)
				assert.Equal(t, []any{"one two"}, b.got(), "none of a stream is spent on a server that does not take it")
			})
		})
	}
}

func TestACommandThatMayHaveBeenCarriedOutIsNotRepeated(t *testing.T) {
	for name, a := range map[string]*node{"died": dying(), "unavailable": failing(fault.Unavailable), "store": failing(fault.Store)} {
		synctest.Test(t, func(t *testing.T) {
			b := new(node)
			_, err := network(t, a, b).Reset(t.Context(), &messages.ResetRequest{Session: "s"})
			require.Error(t, err, name)
			assert.Len(t, a.got(), 1, name)
			assert.Empty(t, b.got(), name)
		})
	}
}

func TestACommandThatAClosingNodeTurnsAwayGoesToTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := new(node)
		_, err := network(t, failing(fault.Closed), b).Reset(t.Context(), &messages.ResetRequest{Session: "s"})
		require.NoError(t, err)
		assert.Len(t, b.got(), 1)
	})
}

func TestAPromptIsRepeatedUnderOneKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := dying(), new(node)
		c, request := network(t, a, b), &messages.PromptRequest{Session: "s"}
		for range 2 {
			_, err := c.Prompt(t.Context(), request)
			require.NoError(t, err)
		}
		key := func(n *node, i int) string { return n.got()[i].(*messages.PromptRequest).GetKey() }
		assert.NotEmpty(t, key(a, 0))
		assert.Equal(t, key(a, 0), key(b, 0))
		assert.NotEqual(t, key(b, 0), key(b, 1), "a second call is a second run")
	})
}

func TestAPromptThatMayHaveBeenTakenIsNotReportedAsUntaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := network(t, dying(), closing()).Prompt(t.Context(), &messages.PromptRequest{Session: "s"})
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "no server took")
	})
}

func TestWithNoServerEachAddressIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := network(t, closing(), paused()).Reset(t.Context(), &messages.ResetRequest{Session: "s"})
		assert.Equal(t, fault.Unavailable, rpc.Failure(err).GetCode())
		assert.ErrorContains(t, err, "http://a: it is closing\nhttp://b: it has stopped answering")
	})
}

func TestAnAddressWithNoSchemeGetsTLSUnlessItIsLoopback(t *testing.T) {
	for text, want := range map[string]string{
		"127.0.0.1:7000": "http://127.0.0.1:7000", "localhost:7000": "http://localhost:7000", "[::1]:7000": "http://[::1]:7000",
		"host:7000": "https://host:7000", "HTTP://host/": "http://host", "https://host/agents/": "https://host/agents",
		"": "", "ftp://host": "", "https://me:secret@host": "", "https://host?token=secret": "", ":7000": "",
	} {
		for _, typed := range []string{text, " " + text + " "} {
			got, err := ParseAddress(typed)
			assert.Equal(t, want, got, typed)
			assert.Equal(t, want == "", err != nil, typed)
		}
	}
}
