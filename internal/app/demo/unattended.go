package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// cue returns what to answer: the user's text up to any "@then", or else what an earlier one left for this turn.
// That is kept in a file, so that it outlives the process as a model's plan would.
func (t *turn) cue() (string, error) {
	var message string
	for _, block := range t.blocks {
		// The runtime's notes are in brackets, and one may follow the user's text.
		if !strings.HasPrefix(block, "[") || !strings.HasPrefix(message, "@") {
			message = block
		}
	}
	file := sessionFile(t.dir, t.id) + ".then"
	left, err := os.ReadFile(file)
	if err == nil {
		err = os.Remove(file)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if len(left) > 0 && !strings.HasPrefix(message, "@") {
		message = string(left)
	}
	if now, next, found := strings.Cut(message, " @then "); found && strings.HasPrefix(message, "@") {
		return now, os.WriteFile(file, []byte(next), 0o600)
	}
	return message, nil
}

// spend reports input tokens, at a dollar for a thousand.
func (t *turn) spend(number string) (string, error) {
	tokens, err := strconv.ParseUint(strings.TrimSpace(number), 10, 32)
	if err != nil {
		return "", errors.New("@spend needs a number of tokens")
	}
	t.usage = object{"inputTokens": tokens, "outputTokens": 0, "totalTokens": tokens}
	cost := object{"amount": float64(t.spent.Add(tokens)) / 1000, "currency": "USD"}
	t.update(t.id, object{"sessionUpdate": "usage_update", "used": 100, "size": 200_000, "cost": cost})
	return fmt.Sprintf("Spent %d tokens.", tokens), nil
}

// server is an MCP server that the client has given. It is the transport that adds its headers, too.
type server struct {
	Name    string `json:"name"`
	URL     string `json:"url"`
	Headers []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"headers"`
}

func (s server) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for _, header := range s.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// delegate calls the runtime's tool of that name.
func (t *turn) delegate(profileAndTask string) (string, error) {
	profile, task, _ := strings.Cut(profileAndTask, " ")
	at := slices.IndexFunc(t.servers, func(s server) bool { return s.Name == "agentruntime" })
	if at < 0 {
		return "", errors.New("the client has given no tools to delegate with")
	}
	ctx := context.Background()
	transport := &mcp.StreamableClientTransport{Endpoint: t.servers[at].URL, HTTPClient: &http.Client{Transport: t.servers[at]}, DisableStandaloneSSE: true}
	client, err := mcp.NewClient(&mcp.Implementation{Name: Name}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }()
	result, err := client.CallTool(ctx, &mcp.CallToolParams{Name: "delegate", Arguments: object{"profile": profile, "task": task}})
	if err != nil {
		return "", err
	}
	if result.IsError {
		why, _ := json.Marshal(result.Content)
		return "", fmt.Errorf("the task was not delegated: %s", why)
	}
	return "I delegated that to " + profile + ".", nil
}
