package session

import (
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

func (s *session) reset(call *mail.Call, request *messages.ResetRequest) {
	if s.refuseIfBusy(call, "reset") {
		return
	}
	planned := s.plan(s.state.GetAgent())
	s.operate(call, &attachment{
		agent: planned.agent, snapshot: planned.snapshot, path: fresh, reset: true, restart: request.GetRestart(),
		stale: append(planned.stale, s.nativeID(planned.agent)),
	})
}

func (s *session) switchTo(call *mail.Call, target *mail.Target) {
	if !s.refuseIfBusy(call, "switch") {
		s.operate(call, s.planSwitch(target, messages.TransferReason_TRANSFER_REASON_SWITCH))
	}
}

func (s *session) set(call *mail.Call, request *messages.SetRequest) {
	var policy *messages.PolicyChanged
	if p := request.GetPermissions(); p != messages.PermissionPolicy_PERMISSION_POLICY_UNSPECIFIED && p != s.state.GetPermissions() {
		policy = &messages.PolicyChanged{Permissions: p}
	}
	fields := settings.Fields(request.GetConfig())
	if len(fields)+len(request.GetUnset()) == 0 {
		s.store(call, nil, policy)
		return
	}
	if s.refuseIfBusy(call, "change settings") {
		return
	}
	stored, snapshot := s.state.Current().GetSnapshot(), s.plan(s.state.GetAgent()).snapshot
	for _, id := range request.GetUnset() {
		if !settings.Of(stored).Has(id) && (s.link == nil || settings.Find(s.link.catalog, id) == nil) {
			s.refuse(call, fault.New(fault.Invalid, "session %q has no option %q to unset; show the session to see its options", s.name(), id))
			return
		}
	}
	snapshot = snapshot.Choose(request.GetConfig(), request.GetUnset()...)
	if s.link == nil || len(fields) == 0 {
		s.store(call, snapshot.Since(stored), policy)
		return
	}
	s.operate(call, &attachment{agent: s.state.GetAgent(), snapshot: snapshot, from: fields[0], path: inPlace, policy: policy})
}

// store commits a change that the agent need not be asked about. Either part may be nil.
func (s *session) store(call *mail.Call, changed *messages.SettingsChanged, policy *messages.PolicyChanged) {
	var payloads []proto.Message
	if changed != nil {
		payloads = append(payloads, changed)
	}
	if policy != nil {
		payloads = append(payloads, policy)
	}
	s.commit(event.List(payloads...), func() {
		s.resolve(s.applyPolicy(), func() { s.answer(call, s.info()) })
	})
}

func (s *session) operate(call *mail.Call, a *attachment) {
	s.operation = call
	s.attach(a)
}

func (s *session) endOperation() {
	call := s.operation
	s.operation = nil
	s.reportActivity()
	s.answer(call, s.info())
}

// failOperation also fails the prompts that waited behind it, since they counted on it.
func (s *session) failOperation(a *attachment, cause *messages.Failure, events []*messages.Event) {
	call := s.operation
	switch call.Request.(type) {
	case *messages.ResetRequest:
		cause = fault.Reword(cause, "reset failed: %s\nthe old conversation is unchanged", cause.GetMessage())
	case *messages.SetRequest:
		cause = fault.Reword(cause, "set failed: %s\nthe stored settings are unchanged", cause.GetMessage())
	case *mail.Target:
		cause = fault.Reword(cause, "switch failed: %s\nthe session stays on %s", cause.GetMessage(), s.state.GetAgent())
	}
	tell := func() {
		s.operation = nil
		s.reportActivity()
		s.refuse(call, cause)
		if a.afterEnd != nil {
			a.afterEnd()
		}
	}
	s.endExecution(append(events, s.failQueue(cause)...), false, func() {
		if s.state.GetEstablished() {
			tell()
		} else {
			s.remove(tell)
		}
	})
}
