//go:build e2e && linux

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

// mcpServer has one tool, whose result shows what it was asked and how its server was configured.
func mcpServer(tool, shelf string) *mcp.Server {
	type query struct {
		Topic string `json:"topic"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: tool, Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: tool, Description: "Finds a topic."},
		func(_ context.Context, _ *mcp.CallToolRequest, q query) (*mcp.CallToolResult, any, error) {
			text := fmt.Sprintf("%s found %s on the %s shelf", tool, q.Topic, shelf)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
		})
	return server
}

func serveStdioMCP(shelf string) error {
	return mcpServer("find_ticket", shelf).Run(context.Background(), &mcp.StdioTransport{})
}

// usersMCPServers returns the configuration that gives an agent two servers: an address and a program.
func usersMCPServers(t *testing.T, a rig.Agent) string {
	t.Helper()
	wiki := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		return mcpServer("find_page", r.Header.Get("X-Shelf"))
	}, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(func() {
		wiki.CloseClientConnections()
		wiki.Close()
	})
	self, err := os.Executable()
	require.NoError(t, err)

	names := `["wiki", "tracker"]`
	if a.NoMCPPrograms {
		names = `["wiki"]`
	}
	return fmt.Sprintf(`
[mcp_servers.wiki]
url = %q
headers = { X-Shelf = "topmost" }

[mcp_servers.tracker]
command = [%q]
env = { %s = "lowest" }

[agents.%s]
mcp_servers = %s
`, wiki.URL, self, shelfVariable, a.Name, names)
}

func usersMCPServersArePassedThrough(t *testing.T, s rig.Session, a rig.Agent) {
	// Qwen Code drops a server at an address that it has not reached in 5 s, and on a slow machine its own
	// start takes longer. A second native session in the same process has no such start.
	s.Do(t, "reset")
	s.Do(t, "set", "--permissions", "allow")
	defer s.Do(t, "set", "--permissions", "ask")

	shelves := map[string]string{"find_page": "topmost", "find_ticket": "lowest"}
	if a.NoMCPPrograms {
		delete(shelves, "find_ticket")
	}
	for tool, shelf := range shelves {
		before := s.Info(t).GetLastSeq()
		s.Model.Script(fakemodel.Call(tool, map[string]any{"topic": "otters"}))
		assert.Contains(t, s.Ask(t, "Look it up.").LatestInput(), tool+" found otters on the "+shelf+" shelf")
		assert.NotEmpty(t, rig.Logged(t, s, before, (*messages.Event).GetToolCall))
	}
}
