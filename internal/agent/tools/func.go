package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentruntime/agentruntime/internal/core/schema"
)

// Spec describes a tool that a grant adds.
type Spec struct {
	Name, Description string
	// Schema is the JSON Schema of its arguments, which are an object.
	Schema  string
	Trusted bool
	Timeout time.Duration
}

// Func is such a tool. Call gets arguments that fit, and must return when its context ends, and not panic.
type Func struct {
	Spec
	Call func(ctx context.Context, session, arguments string) (string, error)
}

// BuiltIn reports whether a name is one of the server's own tools'.
func BuiltIn(name string) bool {
	return slices.Contains([]string{skillsList, skillView, historyRead}, name)
}

// with returns what makes a grant's server at its first request. Those with no more tools share one.
func (s *Server) with(more []Func) func() *mcp.Server {
	if shared := s.mcp; len(more) == 0 {
		return func() *mcp.Server { return shared }
	}
	return sync.OnceValue(func() *mcp.Server {
		server := s.newMCP()
		for _, f := range more {
			// The SDK's typed tools pass their arguments through float64, which would round a big number.
			server.AddTool(&mcp.Tool{Name: f.Name, Description: f.Description, InputSchema: json.RawMessage(f.Schema)}, f.handle)
		}
		return server
	})
}

func (f Func) handle(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	text, err := f.call(ctx, request.Params.Arguments)
	if err != nil {
		text = err.Error()
	}
	// Some models' APIs refuse an empty block of text.
	content := &mcp.TextContent{Text: cmp.Or(strings.ToValidUTF8(text, "\uFFFD"), "(empty)")}
	return &mcp.CallToolResult{Content: []mcp.Content{content}, IsError: err != nil}, nil
}

func (f Func) call(ctx context.Context, raw json.RawMessage) (string, error) {
	granted, ok := ctx.Value(grantKey{}).(*grant)
	if !ok || granted.ctx.Err() != nil {
		return "", errRevoked
	}
	if len(raw) == 0 || bytes.Equal(raw, []byte("null")) {
		raw = []byte("{}")
	}
	arguments, err := schema.Fit(f.Schema, string(raw))
	if err != nil {
		return "", fmt.Errorf("the arguments do not fit: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, f.Timeout, fmt.Errorf("the tool gave no answer within %v; it may have taken effect", f.Timeout))
	defer cancel()
	defer context.AfterFunc(granted.ctx, cancel)()
	return f.Call(ctx, granted.session, arguments)
}
