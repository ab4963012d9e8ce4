package testkit

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/messages"
)

// ownServer is the runtime's MCP server, which has the host's tools too.
const ownServer = "agentruntime"

// UseTool really calls an MCP tool, with the input as JSON: one of the runtime's or the host's by its
// name, or another server's as "server/tool". It asks for permission first, as agents do. It then says
// "[RESULT]", "[error: TEXT]" or "[reject_once]", as a message of its own, and the turn goes on.
func UseTool(name string, input any) Step {
	return Step{do: func(x *exchange) error {
		serverName, tool, ok := strings.Cut(name, "/")
		if !ok {
			serverName, tool = ownServer, name
		}
		var server driver.MCPServer
		if at := slices.IndexFunc(x.conn.spec.MCPServers, func(s driver.MCPServer) bool { return s.Name == serverName }); at >= 0 {
			server = x.conn.spec.MCPServers[at]
		}
		call := x.startTool(&messages.ToolCall{Title: name, Kind: "other", McpServer: serverName, McpTool: tool})
		option, err := x.await(x.open(permission(call, slices.Contains(server.TrustedTools, tool), "allow_once", "reject_once"), func(string) {}))
		if err != nil {
			return err
		}
		status, output := "failed", option
		if option == "allow_once" {
			output, err = x.callTool(server, &mcp.CallToolParams{Name: tool, Arguments: input})
			switch {
			case x.ctx.Err() != nil || closed(x.conn.gone):
				return x.interruption()
			case err != nil:
				output = "error: " + err.Error()
			default:
				status = "completed"
			}
		}
		x.endTool(call, status, output)
		x.send(&messages.AgentMessage{MessageId: "result of " + call.GetId(), Text: "[" + output + "]"})
		x.messageID = "after " + call.GetId()
		return nil
	}}
}

// WriteFile writes a file in the agent's working folder, with any folders that it needs, and reports
// the edit as a tool call. It does not ask: put [AskAbout] before it for that.
func WriteFile(path, text string) Step {
	return Step{do: func(x *exchange) error {
		file := filepath.Join(x.conn.spec.Cwd, path)
		// A new file has no old text, and any other trouble shows when it is written.
		old, _ := os.ReadFile(file)
		call := x.startTool(&messages.ToolCall{
			Title: "Write " + path, Kind: "edit", Paths: []string{file},
			Diffs: []*messages.Diff{{Path: file, OldText: string(old), NewText: text}},
		})
		if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return err
		}
		x.endTool(call, "completed", "")
		return nil
	}}
}

func (x *exchange) startTool(call *messages.ToolCall) *messages.ToolCall {
	agent := x.conn.agent
	agent.change(func() {
		agent.toolCalls++
		call.Id, call.Status = fmt.Sprintf("call-%d", agent.toolCalls), "in_progress"
	})
	x.send(call)
	return call
}

func (x *exchange) endTool(call *messages.ToolCall, status, output string) {
	x.send(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{Id: call.GetId(), Status: status, Output: output}}})
}

// callTool connects for one call, which ends with the turn or the agent.
func (x *exchange) callTool(server driver.MCPServer, params *mcp.CallToolParams) (string, error) {
	ctx, cancel := context.WithCancel(x.ctx)
	defer cancel()
	go func() {
		select {
		case <-x.conn.gone:
			cancel()
		case <-ctx.Done():
		}
	}()
	var transport mcp.Transport
	switch {
	case server.URL != "":
		transport = &mcp.StreamableClientTransport{
			Endpoint: server.URL, HTTPClient: &http.Client{Transport: withHeaders(server.Headers)}, MaxRetries: -1, DisableStandaloneSSE: true,
		}
	case len(server.Command) > 0:
		program := exec.CommandContext(ctx, server.Command[0], server.Command[1:]...)
		program.Dir, program.Env = x.conn.spec.Cwd, environ.With(environ.Inherited(nil), server.Env)
		transport = &mcp.CommandTransport{Command: program}
	default:
		return "", fmt.Errorf("the agent was given no server for the tool %s", params.Name)
	}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "testkit"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }()
	result, err := client.CallTool(ctx, params)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	if result.IsError {
		return "", fmt.Errorf("%s", strings.Join(texts, "\n"))
	}
	return strings.Join(texts, "\n"), nil
}

type withHeaders map[string]string

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h {
		request.Header.Set(name, value)
	}
	// An idle connection would look like a leak to the test.
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}
