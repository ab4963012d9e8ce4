package session

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	allowed   = messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED
	denied    = messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED
	cancelled = messages.PermissionOutcome_PERMISSION_OUTCOME_CANCELLED
)

// requests connects the open requests in the log with the agent that waits for their answers.
type requests struct {
	// tokens maps each to the provider's number for it.
	tokens map[uint64]uint64
}

// ask stores a request, with its answer if that needs nobody. An agent that is still being attached has nothing to ask about.
func (q *requests) ask(log *journal, agent *link, msg *mail.Ask, attaching bool) effects {
	if attaching {
		return effects{send{agent.pid, &mail.Permit{Token: msg.Token}}}
	}
	request := &messages.PermissionRequested{Id: log.nextSeq(), ToolCall: msg.Request.GetToolCall(), Options: msg.Request.GetOptions()}
	if q.tokens == nil {
		q.tokens = map[uint64]uint64{}
	}
	q.tokens[request.GetId()] = msg.Token

	policy := log.state.GetPermissions()
	if msg.Trusted {
		policy = messages.PermissionPolicy_PERMISSION_POLICY_ALLOW
	}
	resolved := automatic(policy, request)
	if msg.Withdrawn {
		resolved = &messages.PermissionResolved{Id: request.GetId(), Outcome: cancelled}
	}
	payloads := []proto.Message{request}
	if request.Automatic = resolved != nil; request.Automatic {
		payloads = append(payloads, resolved)
	}
	if msg.Attempt == 0 {
		return effects{commit{event.List(payloads...)}}
	}
	return effects{commit{log.inRun(payloads...)}}
}

// passOn tells the agent of each answer among events that have just been stored.
func (q *requests) passOn(stored []*messages.Event, r *activeRun) (then effects) {
	if len(q.tokens) == 0 {
		return nil
	}
	for _, e := range stored {
		resolved := e.GetPermissionResolved()
		if token, open := q.tokens[resolved.GetId()]; open {
			delete(q.tokens, resolved.GetId())
			then = append(then, tellAgent{&mail.Permit{Token: token, OptionID: resolved.GetOptionId()}})
		}
	}
	if r != nil && len(then) > 0 {
		then = append(then, send{r.pid, &mail.Permitted{}})
	}
	return then
}

func permit(log *journal, call *mail.Call, request *messages.PermitRequest) effects {
	at := slices.IndexFunc(log.state.GetRequests(), func(r *messages.PermissionRequested) bool {
		return request.GetRequest() == 0 || r.GetId() == request.GetRequest()
	})
	if at < 0 {
		return effects{refuse{call, fault.New(fault.NothingPending,
			"session %q has no such open permission request; it may have been answered already", log.name())}}
	}
	open := log.state.GetRequests()[at]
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
	return effects{commit{log.inRun(resolved)}, answer{call, &messages.PermitResponse{Request: open.GetId()}}}
}

// byPolicy returns the answers that a state's policy gives to its open requests.
func byPolicy(now *state.State) (answers []proto.Message) {
	for _, request := range now.GetRequests() {
		if resolved := automatic(now.GetPermissions(), request); resolved != nil {
			answers = append(answers, resolved)
		}
	}
	return answers
}

// automatic answers a request, or returns nil to leave it to a client. It never chooses an "always" option.
func automatic(policy messages.PermissionPolicy, request *messages.PermissionRequested) *messages.PermissionResolved {
	kind := request.GetToolCall().GetKind()
	switch {
	case policy == messages.PermissionPolicy_PERMISSION_POLICY_DENY:
		return deny(request)
	case policy == messages.PermissionPolicy_PERMISSION_POLICY_ALLOW,
		policy == messages.PermissionPolicy_PERMISSION_POLICY_READS && (kind == "read" || kind == "search"):
		return chooseKind(request, "allow_once")
	}
	return nil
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
