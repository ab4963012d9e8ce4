package session

import (
	"context"
	"maps"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// The host's hook has its say on a permission request before that is stored, so no client is asked about
// what the hook decides. It is asked again if the agent then says more of the call.

// hearing is a call that the hook has been asked about.
type hearing struct {
	// ask is nil once the request is stored.
	ask  *mail.Ask
	call *messages.ToolCall
	// cancel is nil once the hook has answered.
	cancel  context.CancelFunc
	outcome messages.PermissionOutcome
	err     error
}

// hearings holds them by the provider's number for each request.
type hearings map[uint64]*hearing

// consult is the effect that asks the hook.
type consult struct {
	token uint64
	*hearing
}

type heard struct {
	mail.Private
	consult
	outcome messages.PermissionOutcome
	err     error
}

func (c consult) start(d *deps.Deps, self *actor.PID, now *state.State) {
	info, run, call := now.Info(), now.GetRun().GetId(), proto.CloneOf(work.Typed(c.call))
	c.cancel = d.Consult(self, func(ctx context.Context) mail.Message {
		outcome, err := d.Hooks.Permit(ctx, info, run, call)
		return &heard{consult: c, outcome: outcome, err: err}
	}, func(err error) mail.Message { return &heard{consult: c, err: err} })
}

// open returns the effect that asks about a call, or nil if the hook has been asked about just that.
func (h *hearings) open(token uint64, ask *mail.Ask, call *messages.ToolCall) effects {
	if last := (*h)[token]; last != nil && proto.Equal(work.Typed(last.call), work.Typed(call)) {
		return nil
	}
	if h.drop(token); *h == nil {
		*h = hearings{}
	}
	(*h)[token] = &hearing{ask: ask, call: call}
	return effects{consult{token, (*h)[token]}}
}

// drop ends a hearing, and returns its request if that was never stored.
func (h *hearings) drop(token uint64) *mail.Ask {
	last := (*h)[token]
	if delete(*h, token); last == nil {
		return nil
	}
	if last.cancel != nil {
		last.cancel()
	}
	return last.ask
}

// cancel tells the agent that the requests which are not stored yet, or the one with a token, are cancelled.
func (h *hearings) cancel(tokens ...uint64) (then effects) {
	if tokens == nil {
		tokens = slices.Sorted(maps.Keys(*h))
	}
	for _, token := range tokens {
		if h.drop(token) != nil {
			then = append(then, tellAgent{&mail.Permit{Token: token}})
		}
	}
	return then
}

// verdict returns the hook's answer to a request, after any notice, or nil if it is left to the policy.
func (h *hearing) verdict(request *messages.PermissionRequested) (*messages.PermissionResolved, proto.Message) {
	switch {
	case h.err != nil:
		return deny(request), event.Notice("warning", "a request was denied, since the host's hook failed: %v", h.err)
	case h.outcome == allowed:
		return chooseKind(request, "allow_once"), nil
	case h.outcome != messages.PermissionOutcome_PERMISSION_OUTCOME_UNSPECIFIED:
		return deny(request), nil
	}
	return nil, nil
}
