package tools

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// host is a backend whose sessions each have a folder of skills and a log.
type host struct {
	*Server
	t        *testing.T
	dir      string
	temp     string
	sessions sync.Map
}

type stored struct {
	log   transcript.Log
	reset uint64
}

func newHost(t *testing.T) *host {
	h := &host{t: t, dir: t.TempDir(), temp: t.TempDir()}
	t.Setenv("TMPDIR", h.temp)
	h.Server = New(h, nil)
	t.Cleanup(func() { require.NoError(t, h.Close()) })
	return h
}

func (h *host) Skills(_ context.Context, session string) (skills.Source, error) {
	return skills.Source{Dirs: []string{filepath.Join(h.dir, session)}}, nil
}

func (h *host) Transcript(_ context.Context, session string) (transcript.Log, uint64, error) {
	found, ok := h.sessions.Load(session)
	if !ok {
		return nil, 0, errors.New("no such session")
	}
	return found.(stored).log, found.(stored).reset, nil
}

func (h *host) store(session string, s *logtest.Session) {
	h.sessions.Store(session, stored{s.Stored(h.t), s.State().GetTranscript().GetResetSeq()})
}

func (h *host) write(path, text string) {
	path = filepath.Join(h.dir, path)
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(h.t, os.WriteFile(path, []byte(text), 0o600))
}

func (h *host) grant(session string) (driver.MCPServer, func()) {
	server, revoke, err := h.Grant(session)
	require.NoError(h.t, err)
	return server, revoke
}

type headers map[string]string

func (h headers) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for key, value := range h {
		r.Header.Set(key, value)
	}
	return http.DefaultTransport.RoundTrip(r)
}

type way func(driver.MCPServer) mcp.Transport

func overHTTP(server driver.MCPServer) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: &http.Client{Transport: headers(server.Headers)}, MaxRetries: -1}
}

func bridgeCommand(server driver.MCPServer) *exec.Cmd {
	command := exec.Command(server.Command[0], server.Command[1:]...)
	for key, value := range server.Env {
		command.Env = append(command.Env, key+"="+value)
	}
	return command
}

// ways gains the bridge where there is one.
var ways = map[string]way{"http": overHTTP}

func eachWay(t *testing.T, test func(*testing.T, *host, way)) {
	for name, via := range ways {
		t.Run(name, func(t *testing.T) { test(t, newHost(t), via) })
	}
}

func dial(t *testing.T, transport mcp.Transport) (*mcp.ClientSession, error) {
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err == nil {
		t.Cleanup(func() { _ = client.Close() })
	}
	return client, err
}

func (h *host) connect(session string, via way) *mcp.ClientSession {
	server, _ := h.grant(session)
	client, err := dial(h.t, via(server))
	require.NoError(h.t, err)
	return client
}

type args = map[string]any

func try(t *testing.T, client *mcp.ClientSession, tool string, in args) (string, error) {
	result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: in})
	if err != nil {
		return "", err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "", errors.New(text)
	}
	return text, nil
}

func call(t *testing.T, client *mcp.ClientSession, tool string, in args) string {
	t.Helper()
	text, err := try(t, client, tool, in)
	require.NoError(t, err)
	return text
}

func TestThereAreThreeReadOnlyToolsThatNeverChange(t *testing.T) {
	eachWay(t, func(t *testing.T, h *host, via way) {
		before, err := h.connect("a", via).ListTools(t.Context(), nil)
		require.NoError(t, err)
		var names []string
		for _, tool := range before.Tools {
			require.True(t, tool.Annotations.ReadOnlyHint)
			names = append(names, tool.Name)
		}
		server, _ := h.grant("a")
		require.ElementsMatch(t, []string{"skills_list", "skill_view", "history_read"}, names)
		require.ElementsMatch(t, names, server.TrustedTools)

		h.write("b/new/SKILL.md", "New.")
		after, err := h.connect("b", via).ListTools(t.Context(), nil)
		require.NoError(t, err)
		require.Equal(t, before.Tools, after.Tools)
	})
}

func TestATokenOpensItsOwnSessionOnly(t *testing.T) {
	eachWay(t, func(t *testing.T, h *host, via way) {
		clients := map[string]*mcp.ClientSession{}
		for _, session := range []string{"a", "b"} {
			s := logtest.New()
			s.Turn("said in "+session, "ok")
			h.store(session, s)
			h.write(session+"/of-"+session+"/SKILL.md", "Mine.")
			clients[session] = h.connect(session, via)
		}
		for session, client := range clients {
			require.Equal(t, "of-"+session+" — Mine.\n", call(t, client, skillsList, nil))
			require.JSONEq(t, `{"items":[{"kind":"user","text":"said in `+session+`"},{"kind":"agent","text":"ok"}]}`, call(t, client, historyRead, nil))
		}
		_, err := try(t, clients["a"], skillView, args{"name": "of-b"})
		require.ErrorContains(t, err, "no skill")
		_, err = try(t, clients["a"], historyRead, args{"cursor": read(t, clients["b"], args{"limit": 1}).NextCursor})
		require.ErrorContains(t, err, "cursor")
	})
}

func TestWrongMissingAndRevokedTokensOpenNothing(t *testing.T) {
	eachWay(t, func(t *testing.T, h *host, via way) {
		other := h.connect("a", via)
		server, revoke := h.grant("a")
		client, err := dial(t, via(server))
		require.NoError(t, err)
		call(t, client, skillsList, nil)
		revoke()
		revoke()
		_, err = try(t, client, skillsList, nil)
		require.Error(t, err)
		_, err = dial(t, via(server))
		require.Error(t, err)

		for _, token := range []string{"wrong", ""} {
			server.Headers = map[string]string{"Authorization": "Bearer " + token}
			if server.Env != nil {
				server.Env["AGENTRUNTIME_TOOLS_KEY"] = token
			}
			_, err = dial(t, via(server))
			require.Error(t, err)
		}
		call(t, other, skillsList, nil)
	})
}

func TestCloseEndsCallsAndLeavesNothing(t *testing.T) {
	eachWay(t, func(t *testing.T, h *host, via way) {
		reading, failed := make(chan struct{}), make(chan error)
		h.sessions.Store("a", stored{log: blocked(reading)})
		client := h.connect("a", via)
		go func() {
			_, err := try(t, client, historyRead, nil)
			failed <- err
		}()
		<-reading
		require.NoError(t, h.Close())
		require.Error(t, <-failed)
		left, err := os.ReadDir(h.temp)
		require.NoError(t, err)
		require.Empty(t, left)
		_, _, err = h.Grant("a")
		require.ErrorContains(t, err, "closed")
	})
}

func TestAPanicFailsOnlyItsCall(t *testing.T) {
	h := newHost(t)
	h.sessions.Store("a", stored{})
	client := h.connect("a", overHTTP)
	_, err := try(t, client, historyRead, nil)
	require.ErrorContains(t, err, "inside the runtime")
	call(t, client, skillsList, nil)
}

func TestHTTPAnswersOldClientsAndRefusesBadRequests(t *testing.T) {
	server, _ := newHost(t).grant("a")
	post := func(body string, extra headers) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		request.Header.Set("Authorization", server.Headers["Authorization"])
		response, err := extra.RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	list := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"skills_list"}}`
	require.Equal(t, http.StatusOK, post(list, headers{"Mcp-Protocol-Version": "2025-03-26"}))
	require.Equal(t, http.StatusUnauthorized, post(list, headers{"Authorization": ""}))
	require.Equal(t, http.StatusForbidden, post(list, headers{"Origin": "https://example.com"}))
	require.Equal(t, http.StatusRequestEntityTooLarge, post(list+strings.Repeat(" ", requestBytes), nil))
}

func BenchmarkGrant(b *testing.B) {
	s := New(nil, nil)
	defer func() { require.NoError(b, s.Close()) }()
	b.ReportAllocs()
	for b.Loop() {
		_, revoke, err := s.Grant("a")
		require.NoError(b, err)
		revoke()
	}
}
