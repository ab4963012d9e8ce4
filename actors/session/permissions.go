package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	allowed   = messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED
	denied    = messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED
	cancelled = messages.PermissionOutcome_PERMISSION_OUTCOME_CANCELLED
)

func permit(log *journal, children *family, call *mail.Call, request *messages.PermitRequest) effects {
	open := findOpen(log.state.GetRequests(), request.GetRequest())
	if open == nil {
		return effects{refuse{call, fault.New(fault.NothingPending,
			"session %q has no such open permission request; it may have been answered already", log.name())}}
	}
	var resolved *messages.PermissionResolved
	switch {
	case request.GetOptionId() != "":
		resolved = choose(open, func(o *messages.PermissionOption) bool { return o.GetId() == request.GetOptionId() })
	case request.GetAllow():
		resolved = cmp.Or(chooseKind(open, "allow_once"), chooseKind(open, "allow_always"))
	default:
		resolved = deny(open)
	}
	if resolved == nil {
		return effects{refuse{call, fault.New(fault.Invalid,
			"permission request %d does not offer that answer; show the session to see its options", open.GetId())}}
	}
	events := log.inRun(resolved)
	if request.GetAlways() {
		rules, err := withRuleFor(log.state, open, resolved.GetOutcome())
		if err != nil {
			return effects{refuse{call, fault.From(err, fault.Invalid)}}
		}
		events = append(events, event.List(permissionChanges(log.state, 0, rules)...)...)
	}
	return children.relay(open.GetChild(), open.GetId(), commit{events}, answer{call, &messages.PermitResponse{Request: open.GetId()}})
}

// withRuleFor returns the session's rules, and one that gives this outcome to a request from now on.
func withRuleFor(now *state.State, request *messages.PermissionRequested, outcome messages.PermissionOutcome) (*messages.PermissionRules, error) {
	patterns, err := permission.Exact(work.Typed(request.GetToolCall()), now.Cwd())
	if err != nil {
		return nil, err
	}
	if outcome == allowed {
		return permission.Merge(now.GetRules(), &messages.PermissionRules{Allow: patterns}, nil)
	}
	return permission.Merge(now.GetRules(), &messages.PermissionRules{Deny: patterns}, nil)
}

// automatic answers a request by the rules and the policy, or returns nil to leave it to a client.
// It never chooses an "always" option. Only a deny rule stops a trusted tool, and none is asked about.
func automatic(now *state.State, request *messages.PermissionRequested, trusted bool) (resolved *messages.PermissionResolved) {
	policy := now.GetPermissions()
	if trusted {
		policy = messages.PermissionPolicy_PERMISSION_POLICY_ALLOW
	}
	switch decision := permission.Decide(policy, now.GetRules(), work.Typed(request.GetToolCall()), now.Cwd()); {
	case decision.Verdict == permission.Deny:
		resolved = deny(request)
		resolved.Rule = decision.Rule
	case trusted:
		resolved = chooseKind(request, "allow_once")
	case decision.Verdict == permission.Allow:
		if resolved = chooseKind(request, "allow_once"); resolved != nil {
			resolved.Rule = decision.Rule
		}
	}
	return resolved
}

func deny(request *messages.PermissionRequested) *messages.PermissionResolved {
	return cmp.Or(chooseKind(request, "reject_once"), &messages.PermissionResolved{Id: request.GetId(), Outcome: denied})
}

func chooseKind(request *messages.PermissionRequested, kind string) *messages.PermissionResolved {
	return choose(request, func(o *messages.PermissionOption) bool { return o.GetKind() == kind })
}

func choose(request *messages.PermissionRequested, wanted func(*messages.PermissionOption) bool) *messages.PermissionResolved {
	at := slices.IndexFunc(request.GetOptions(), wanted)
	if at < 0 {
		return nil
	}
	option := request.GetOptions()[at]
	resolved := &messages.PermissionResolved{Id: request.GetId(), Outcome: denied, OptionId: option.GetId()}
	if strings.HasPrefix(option.GetKind(), "allow") {
		resolved.Outcome = allowed
	}
	return resolved
}
