package server_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
	"github.com/agentruntime/agentruntime/server"
	"github.com/agentruntime/agentruntime/testkit"
)

type tenantKey struct{}

func tenantOf(ctx context.Context) string { return ctx.Value(tenantKey{}).(string) }

// allowedFor gives each tenant the scripted agent, the profiles that are open to all, and what bears its own name.
func allowedFor(tenant string) agentruntime.Uses {
	return agentruntime.Uses{
		Agents: []string{testkit.AgentName}, MCPServers: []string{tenant + "-db"}, Checks: []string{tenant + "-tests"},
		Profiles: []string{"plain", "with-server", "with-fallback", "with-delegate", "with-agent", "ring"},
	}
}

// board is a server for the tenants ann and bob. Several profiles lead, each in its own way, to what is bob's.
type board struct {
	*testkit.Kit
	t   *testing.T
	web *httptest.Server
}

func newBoard(t *testing.T, options func(folderOf func(string) string) server.Options) *board {
	t.Parallel()
	const scripted = testkit.AgentName
	passes := agentruntime.Check{Func: func(context.Context, agentruntime.Call) error { return nil }}
	b := &board{t: t, Kit: testkit.New(t, func(c *agentruntime.Config) {
		c.Agents["bobs"] = agentruntime.Agent{Provider: testkit.NewAgent(t), MCPServers: []string{"bob-db"}}
		c.MCPServers = map[string]agentruntime.MCPServer{"ann-db": {Command: []string{"true"}}, "bob-db": {Command: []string{"true"}}}
		c.Checks = map[string]agentruntime.Check{"ann-tests": passes, "bob-tests": passes}
		c.Profiles = map[string]agentruntime.Profile{
			"plain":         {Agent: scripted},
			"ring":          {Agent: scripted, Delegates: []string{"ring", "plain"}, Fallback: []string{"ring"}},
			"with-server":   {Agent: scripted, MCPServers: []string{"bob-db"}},
			"with-fallback": {Agent: scripted, Fallback: []string{"with-server"}},
			"with-delegate": {Agent: scripted, Delegates: []string{"with-fallback"}},
			"with-agent":    {Agent: scripted, Fallback: []string{"bobs"}},
		}
	})}
	folder := t.TempDir()
	api := server.New(b.Runtime, options(func(string) string { return folder }))
	b.web = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		api.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), tenantKey{}, r.Header.Get("Tenant"))))
	}))
	t.Cleanup(func() {
		b.web.CloseClientConnections()
		b.web.Close()
	})
	return b
}

func plain(options server.Options) func(func(string) string) server.Options {
	return func(func(string) string) server.Options { return options }
}

type tenantClient struct {
	messagesconnect.RuntimeServiceClient
	*board
	name string
}

func (b *board) as(tenant string) *tenantClient {
	c := &tenantClient{board: b, name: tenant}
	c.RuntimeServiceClient = messagesconnect.NewRuntimeServiceClient(c, b.web.URL)
	return c
}

func (c *tenantClient) Do(r *http.Request) (*http.Response, error) {
	r.Header.Set("Tenant", c.name)
	return c.web.Client().Do(r)
}

// session makes one by the library, as an operator would.
func (b *board) session(tenant, name string) *testkit.Session {
	return b.NewSession(agentruntime.SessionOptions{Name: name, Labels: map[string]string{"tenant": tenant}})
}

func (b *board) handOver(name, tenant string) {
	_, err := b.Runtime.Do(b.Context(), &messages.SetRequest{Session: name, Labels: map[string]string{"tenant": tenant}})
	require.NoError(b.t, err)
}

// exportOf returns a session's export, as someone who has edited it would send it.
func (b *board) exportOf(s *testkit.Session, edit func(*messages.Event)) []byte {
	var file bytes.Buffer
	require.NoError(b.t, archive.Write(&file, func(yield func(*messages.Event, error) bool) {
		for events, err := range b.Runtime.Watch(b.Context(), &messages.WatchRequest{Session: s.ID(), AsStored: true}) {
			require.NoError(b.t, err)
			for _, event := range events {
				event = proto.CloneOf(event)
				if edit(event); !yield(event, nil) {
					return
				}
			}
		}
	}))
	return file.Bytes()
}

func (c *tenantClient) upload(request *messages.ImportRequest) (*messages.ImportResponse, error) {
	stream, err := c.Import(c.Context())
	require.NoError(c.t, err)
	require.NoError(c.t, stream.Send(request))
	return stream.CloseAndReceive()
}

func errOf[R any](_ R, err error) error { return err }

func assertCode(t *testing.T, want connect.Code, err error, about ...any) {
	t.Helper()
	if assert.Error(t, err, about...) {
		assert.Equal(t, want, connect.CodeOf(err), "%v %v", err, about)
		assert.NotNil(t, rpc.Failure(err))
	}
}

func promptWith(session string, options *messages.RunOptions) *messages.PromptRequest {
	request := prompt("go")
	request.Session, request.Options = session, options
	return request
}
