package server

import (
	"context"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// remote comes before all else for callers who are not the server's own user.
// They cannot send a command, and their errors do not list what is configured.
type remote struct{}

func (remote) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
		if prompt, ok := request.Any().(*messages.PromptRequest); ok && prompt.GetOptions().GetUntil() != "" {
			options := prompt.GetOptions()
			if options.GetCheck() != "" {
				return nil, rpc.Error(fault.New(fault.Invalid, "the run has both until and check; give it one of the two"))
			}
			options.Check, options.Until = options.GetUntil(), ""
		}
		return next(wiring.Discreet(ctx), request)
	}
}

func (remote) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) error {
		return next(wiring.Discreet(ctx), conn)
	}
}

func (remote) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}
