package deps

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Hooks are the host's say in a run. Either may be nil, and both may block.
type Hooks struct {
	// BeforeRun refuses a run by returning an error.
	BeforeRun func(ctx context.Context, session *messages.SessionInfo, run uint64, message *messages.UserMessage) error
	// Permit allows or denies a call, or with the zero outcome leaves it to the policy.
	Permit func(ctx context.Context, session *messages.SessionInfo, run uint64, call *messages.ToolCall) (messages.PermissionOutcome, error)
}

// Checker runs the checks of runs. Its methods may block.
type Checker interface {
	// Known says why the options name no check that can be run, or returns nil.
	Known(ctx context.Context, options *messages.RunOptions) error
	// Check runs the check of the session's run, within its time limit. It returns once nothing of it
	// is left running. An error means that it could not be run, or that the context has ended.
	Check(ctx context.Context, session *state.State, caller mail.Caller) (*messages.CheckEnded, error)
}
