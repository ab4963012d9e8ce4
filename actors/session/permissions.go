package session

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	allowed   = messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED
	denied    = messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED
	cancelled = messages.PermissionOutcome_PERMISSION_OUTCOME_CANCELLED
)

func (s *session) ask(msg *mail.Ask) {
	if s.attachment != nil {
		s.deps.Send(s.link.pid, &mail.Permit{Token: msg.Token})
		return
	}
	request := &messages.PermissionRequested{Id: s.nextSeq(), ToolCall: msg.Request.GetToolCall(), Options: msg.Request.GetOptions()}
	if s.link.tokens == nil {
		s.link.tokens = map[uint64]uint64{}
	}
	s.link.tokens[request.GetId()] = msg.Token

	policy := s.state.GetPermissions()
	if msg.Trusted {
		policy = messages.PermissionPolicy_PERMISSION_POLICY_ALLOW
	}
	answer := byPolicy(policy, request)
	if msg.Withdrawn {
		answer = &messages.PermissionResolved{Id: request.GetId(), Outcome: cancelled}
	}
	events := event.List(request)
	if request.Automatic = answer != nil; request.Automatic {
		events = append(events, event.List(answer)...)
	}
	if msg.Attempt != 0 {
		s.inRun(events)
	}
	s.resolve(events, nil)
}

// byPolicy answers a request, or returns nil to leave it to a client. It never chooses an "always" option.
func byPolicy(policy messages.PermissionPolicy, request *messages.PermissionRequested) *messages.PermissionResolved {
	kind := request.GetToolCall().GetKind()
	switch {
	case policy == messages.PermissionPolicy_PERMISSION_POLICY_DENY:
		return deny(request)
	case policy == messages.PermissionPolicy_PERMISSION_POLICY_ALLOW,
		policy == messages.PermissionPolicy_PERMISSION_POLICY_READS && (kind == "read" || kind == "search"):
		return choose(request, func(o *messages.PermissionOption) bool { return o.GetKind() == "allow_once" })
	}
	return nil
}

func deny(request *messages.PermissionRequested) *messages.PermissionResolved {
	if answer := choose(request, func(o *messages.PermissionOption) bool { return o.GetKind() == "reject_once" }); answer != nil {
		return answer
	}
	return &messages.PermissionResolved{Id: request.GetId(), Outcome: denied}
}

func choose(request *messages.PermissionRequested, wanted func(*messages.PermissionOption) bool) *messages.PermissionResolved {
	at := slices.IndexFunc(request.GetOptions(), wanted)
	if at < 0 {
		return nil
	}
	option := request.GetOptions()[at]
	answer := &messages.PermissionResolved{Id: request.GetId(), Outcome: denied, OptionId: option.GetId()}
	if strings.HasPrefix(option.GetKind(), "allow") {
		answer.Outcome = allowed
	}
	return answer
}

func (s *session) permit(call *mail.Call, request *messages.PermitRequest) {
	at := slices.IndexFunc(s.state.GetRequests(), func(r *messages.PermissionRequested) bool {
		return request.GetRequest() == 0 || r.GetId() == request.GetRequest()
	})
	if at < 0 {
		s.refuse(call, fault.New(fault.NothingPending, "session %q has no such open permission request; it may have been answered already", s.name()))
		return
	}
	open := s.state.GetRequests()[at]
	var answer *messages.PermissionResolved
	switch {
	case request.GetOptionId() != "":
		answer = choose(open, func(o *messages.PermissionOption) bool { return o.GetId() == request.GetOptionId() })
	case !request.GetAllow():
		answer = deny(open)
	default:
		if answer = byPolicy(messages.PermissionPolicy_PERMISSION_POLICY_ALLOW, open); answer == nil {
			answer = choose(open, func(o *messages.PermissionOption) bool { return o.GetKind() == "allow_always" })
		}
	}
	if answer == nil {
		s.refuse(call, fault.New(fault.Invalid, "permission request %d does not offer that answer; show the session to see its options", open.GetId()))
		return
	}
	s.resolve(s.inRun(event.List(answer)), func() { s.answer(call, open.GetId()) })
}

// applyPolicy returns the answers that the policy gives to the open requests.
func (s *session) applyPolicy() (events []*messages.Event) {
	for _, request := range s.state.GetRequests() {
		if answer := byPolicy(s.state.GetPermissions(), request); answer != nil {
			events = append(events, event.List(answer)...)
		}
	}
	return s.inRun(events)
}

func (s *session) cancelRequests() (events []*messages.Event) {
	for _, request := range s.state.GetRequests() {
		events = append(events, event.List(&messages.PermissionResolved{Id: request.GetId(), Outcome: cancelled})...)
	}
	return s.inRun(events)
}

func (s *session) withdraw(then func()) { s.resolve(s.cancelRequests(), then) }

// resolve is commit for events among which are answers. The agent hears of each once it is stored.
func (s *session) resolve(events []*messages.Event, then func()) {
	s.commit(events, func() {
		for _, e := range events {
			if answer := e.GetPermissionResolved(); answer != nil && s.link != nil {
				s.deps.Send(s.link.pid, &mail.Permit{Token: s.link.tokens[answer.GetId()], OptionID: answer.GetOptionId()})
				delete(s.link.tokens, answer.GetId())
				if s.run != nil {
					s.deps.Send(s.run.pid, &mail.Permitted{})
				}
			}
		}
		if then != nil {
			then()
		}
	})
}
