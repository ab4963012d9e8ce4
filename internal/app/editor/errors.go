package editor

import (
	"context"
	"errors"
	"fmt"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// Codes of JSON-RPC and of the protocol.
const (
	parseError       = -32700
	invalidRequest   = -32600
	methodNotFound   = -32601
	invalidParams    = -32602
	internalError    = -32603
	requestCancelled = -32800
	authRequired     = -32000
	resourceNotFound = -32002
)

// rpcError is an error as the editor gets it.
type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    object `json:"data,omitempty"`
}

func (e *rpcError) Error() string { return e.Message }

func refusal(code int, format string, args ...any) *rpcError {
	return &rpcError{Code: code, Message: fmt.Sprintf(format, args...)}
}

// describe puts the whole cause in the message, which is all that most editors show.
func describe(err error) *rpcError {
	if own, ok := errors.AsType[*rpcError](err); ok {
		return own
	}
	failure := rpc.Failure(err)
	switch {
	case failure == nil && errors.Is(err, context.Canceled):
		return refusal(requestCancelled, "the request was cancelled")
	case lost(err):
		return refusal(internalError, "the runtime's server closed or died (%v); what it had stored is safe, so try again", err)
	case failure == nil:
		return refusal(internalError, "%v", err)
	}
	described := &rpcError{Code: internalError, Message: failure.Error(), Data: object{"failure": failure.GetCode().String()}}
	switch failure.GetCode() {
	case fault.NotFound:
		// Some clients know a lost session by these words, and not by the code.
		described.Code, described.Message = resourceNotFound, "session not found: "+described.Message
	case fault.LoginNeeded:
		described.Code = authRequired
	case fault.Invalid, fault.SettingRefused:
		described.Code = invalidParams
	}
	return described
}

// lost reports whether a call ended with no word from the server.
func lost(err error) bool {
	return errors.As(err, new(*connect.Error)) && !connect.IsWireError(err) && rpc.Failure(err) == nil
}

// twice repeats a call, which must be safe to repeat, if the server died under it. That starts another.
func twice[Request, Response any](ctx context.Context, do func(context.Context, *Request) (*Response, error), request *Request) (*Response, error) {
	response, err := do(ctx, request)
	if lost(err) && ctx.Err() == nil {
		return do(ctx, request)
	}
	return response, err
}
