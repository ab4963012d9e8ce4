package agentruntime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/schema"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// Tool is a Go function that agents can call, on the MCP server "agentruntime". [NewTool] makes one.
type Tool struct {
	// Name is like "close_task": ASCII letters, digits and single underscores, 45 at most.
	Name string
	// Description tells the model what the tool does, and when to use it.
	Description string
	// Trusted allows the agent's requests to call it, unless a deny rule matches.
	// Other tools are left to the Permit hook, the rules and the policy.
	Trusted bool
	// Timeout bounds a call. By default it is Limits.HookTimeout.
	Timeout time.Duration

	schema string
	call   func(ctx context.Context, call Call, input string) (string, error)
	// err says why it could not be made.
	err error
}

// NewTool makes a tool of a function. In is a struct, whose "json" tags name the arguments and whose
// "jsonschema" tags describe them; those without omitempty or omitzero are required. Arguments that
// do not fit never reach f. The agent gets a string as it is, any other result as JSON, or an error's text.
//
// The context ends at the time limit, when the run is stopped or steered, and when the agent ends.
// The call then fails without waiting for f. A panic fails that call alone.
func NewTool[In, Out any](name, description string, f func(context.Context, Call, In) (Out, error)) Tool {
	tool := Tool{Name: name, Description: description}
	if tool.schema, tool.err = schema.For[In](); f == nil {
		tool.err = errors.New("its function is nil")
	}
	tool.call = func(ctx context.Context, call Call, input string) (string, error) {
		var in In
		if err := decode(input, &in); err != nil {
			return "", fmt.Errorf("the arguments do not fit: %w", err)
		}
		out, err := f(ctx, call, in)
		if text, isText := any(out).(string); isText || err != nil {
			return text, err
		}
		encoded, err := json.Marshal(out)
		return string(encoded), err
	}
	return tool
}

func (c Config) tools(o *opening) (converted []wiring.Tool) {
	for _, t := range c.Tools {
		if t.call == nil {
			t.err = errors.New("it has no function; make it with NewTool")
		}
		converted = append(converted, wiring.Tool{
			Spec: tools.Spec{Name: t.Name, Description: t.Description, Schema: t.schema, Trusted: t.Trusted, Timeout: t.Timeout},
			Err:  t.err,
			Call: func(ctx context.Context, session *messages.SessionInfo, run uint64, input string) (string, error) {
				call, err := o.call(ctx, session, run)
				if err != nil {
					return "", err
				}
				return t.call(ctx, call, input)
			},
		})
	}
	return converted
}
