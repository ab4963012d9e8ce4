package agentruntime

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Call says on whose behalf the runtime calls a hook, a tool or a check. No agent can forge it.
// Such functions run outside the actors, many at once, and may call the runtime.
type Call struct {
	// Session is as it is now: its id, name, labels, folder, spend and so on.
	Session *messages.SessionInfo
	// Run is the run's id, or zero if the agent is at work outside any.
	Run uint64
	// Runtime is the caller. A run that goes on after a restart can call before the host has stored what Open returned.
	Runtime *Runtime

	_ [0]func() // Not comparable, so that it may gain any field.
}

// opening is a runtime that Open may not have finished.
type opening struct {
	// done is closed once rt is set, or Open has failed.
	done chan struct{}
	rt   *Runtime
}

// call waits for Open. It copies the info, which shares its parts with the session's state.
func (o *opening) call(ctx context.Context, session *messages.SessionInfo, run uint64) (Call, error) {
	select {
	case <-o.done:
	case <-ctx.Done():
		return Call{}, ctx.Err()
	}
	if o.rt == nil {
		return Call{}, fault.RuntimeClosed()
	}
	return Call{Session: work.Session(proto.CloneOf(session)), Run: run, Runtime: o.rt}, nil
}

// Decision is the Permit hook's answer to a permission request.
type Decision int

// The decisions. Abstain leaves the request to the session's rules and policy.
const (
	Abstain Decision = iota
	Allow
	Deny
)

func (c Config) hooks(o *opening) (hooks deps.Hooks) {
	if c.BeforeRun != nil {
		hooks.BeforeRun = func(ctx context.Context, session *messages.SessionInfo, run uint64, message *messages.UserMessage) error {
			call, err := o.call(ctx, session, run)
			if err != nil {
				return err
			}
			return c.BeforeRun(ctx, call, proto.CloneOf(message))
		}
	}
	if c.Permit != nil {
		hooks.Permit = func(ctx context.Context, session *messages.SessionInfo, run uint64, asked *messages.ToolCall) (messages.PermissionOutcome, error) {
			call, err := o.call(ctx, session, run)
			if err != nil {
				return messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED, err
			}
			switch decision, err := c.Permit(ctx, call, proto.CloneOf(asked)); {
			case err != nil, decision == Deny:
				return messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED, err
			case decision == Allow:
				return messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED, nil
			case decision == Abstain:
				return messages.PermissionOutcome_PERMISSION_OUTCOME_UNSPECIFIED, nil
			default:
				return messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED, fmt.Errorf("%d is not a decision", decision)
			}
		}
	}
	return hooks
}
