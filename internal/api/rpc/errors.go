// Package rpc holds what the two ends of the API agree on beyond its messages:
// how a failure travels, and the headers between a command and its home's server.
package rpc

import (
	"context"
	"errors"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Error converts an error for the wire, with its failure as a detail.
func Error(err error) *connect.Error {
	fallback := fault.Internal
	switch {
	case errors.Is(err, context.Canceled):
		fallback = fault.Stopped
	case errors.Is(err, context.DeadlineExceeded):
		fallback = fault.TimedOut
	}
	failure := fault.From(err, fallback)
	return ErrorWithCode(code(failure.GetCode()), failure)
}

// ErrorWithCode is Error for the few cases in which the failure does not decide the code.
func ErrorWithCode(code connect.Code, failure *messages.Failure) *connect.Error {
	wire := connect.NewError(code, failure)
	if detail, err := connect.NewErrorDetail(failure); err == nil {
		wire.AddDetail(detail)
	}
	return wire
}

// Failure returns the failure that an error is or carries, or nil.
func Failure(err error) *messages.Failure {
	if failure, ok := errors.AsType[*messages.Failure](err); ok {
		return failure
	}
	if wire, ok := errors.AsType[*connect.Error](err); ok {
		for _, detail := range wire.Details() {
			value, _ := detail.Value()
			if failure, ok := value.(*messages.Failure); ok {
				return failure
			}
		}
	}
	return nil
}

func code(failure messages.FailureCode) connect.Code {
	switch failure {
	case fault.Invalid:
		return connect.CodeInvalidArgument
	case fault.NotFound:
		return connect.CodeNotFound
	case fault.Conflict:
		return connect.CodeAlreadyExists
	// LoginNeeded is the agent's login. Unauthenticated would blame the caller's own token.
	case fault.Busy, fault.NothingPending, fault.SettingRefused, fault.LaunchFailed, fault.LoginNeeded, fault.ResumeFailed, fault.Workspace,
		fault.CheckFailed, fault.Schema:
		return connect.CodeFailedPrecondition
	case fault.Limit, fault.ContextExhausted, fault.UsageLimit, fault.Budget:
		return connect.CodeResourceExhausted
	case fault.AgentExited:
		return connect.CodeAborted
	case fault.AgentUnavailable, fault.Closed, fault.Store, fault.Unavailable:
		return connect.CodeUnavailable
	case fault.Unauthenticated:
		return connect.CodeUnauthenticated
	case fault.Forbidden, fault.Refused:
		return connect.CodePermissionDenied
	case fault.TimedOut:
		return connect.CodeDeadlineExceeded
	case fault.Stopped:
		return connect.CodeCanceled
	case fault.Protocol, fault.SessionReused, fault.Internal:
		return connect.CodeInternal
	default:
		return connect.CodeUnknown
	}
}
