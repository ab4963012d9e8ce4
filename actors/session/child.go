package session

import (
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// parent is a child's side of the call that its parent keeps open. See family.go.
type parent struct {
	call *mail.Call
	// farewell is the child's own call, and told says that it has been answered.
	farewell *mail.Call
	told     bool
}

// takeLeave returns the call that must come before a child's delete, and reports whether that has been answered.
// A parent that had not stored that the child exists would make it again.
func (p *parent) takeLeave(now *state.State) (then effects, done bool) {
	from := now.GetCreated().GetParent()
	if from != nil && !p.told && p.farewell == nil {
		p.farewell = &mail.Call{Session: from.GetId(), Request: &state.TendRequest{Session: from.GetId(), Leaving: now.GetCreated().GetId()}}
		then = effects{callChild{p.farewell}}
	}
	return then, from == nil || p.told
}

func (p *parent) leaveTaken(leaving *departure, failure *messages.Failure) effects {
	if p.farewell, p.told = nil, failure == nil || failure.GetCode() == fault.NotFound; p.told {
		return nil
	}
	return leaving.refuseDeletes(fault.Reword(failure, "delete failed: its parent could not be told: %s", failure.GetMessage()))
}

// tended does what the parent wants, and keeps its call until there is something to report.
func (p *parent) tended(log *journal, call *mail.Call, want *state.TendRequest) (then effects) {
	now := log.state
	if now.GetTask() == nil {
		return effects{refuse{call, fault.NoSession(log.name())}}
	}
	if p.call != nil {
		then = effects{answer{p.call, reportOf(now)}}
	}
	p.call = call
	policy, rules := permission.Within(now.GetPermissions(), now.GetRules(), want.GetPermissions(), want.GetRules())
	if policy == now.GetPermissions() {
		policy = 0
	}
	then = append(then, commit{event.List(permissionChanges(now, policy, rules)...)})
	if !want.GetStop() || now.GetTask().GetEnded() != nil {
		return then
	}
	cause := fault.New(fault.Stopped, "its parent stopped it")
	return append(then, commit{endRuns(messages.RunStatus_RUN_STATUS_CANCELLED, cause, now.GetQueue()...)}, interrupt{cause: cause})
}

// report answers the parent, if there is news for it.
func (p *parent) report(now *state.State) effects {
	if p.call == nil {
		return nil
	}
	call, report := p.call, reportOf(now)
	if proto.Equal(report, call.Request.(*state.TendRequest).GetSeen()) {
		return nil
	}
	p.call = nil
	return effects{answer{call, report}}
}

// reportOf shares the state's parts, which nobody changes.
func reportOf(now *state.State) *state.TendResponse {
	report := &state.TendResponse{Task: &messages.ChildEnded{Spend: now.GetSpend()}, Requests: now.GetRequests(), Questions: now.GetQuestions()}
	if ended := now.GetTask().GetEnded(); ended != nil && !stopping(now) {
		report.Task.Status, report.Task.Cause, report.Task.Final = ended.GetStatus(), ended.GetCause(), ended.GetResult()
	}
	return report
}

// widens reports whether a child would be allowed more by a policy, unless that is zero, and rules.
func widens(now *state.State, policy messages.PermissionPolicy, rules *messages.PermissionRules) bool {
	if policy == 0 {
		policy = now.GetPermissions()
	}
	within, kept := permission.Within(policy, rules, now.GetPermissions(), now.GetRules())
	return within != policy || len(kept.GetAllow()) != len(rules.GetAllow()) || len(kept.GetDeny()) != len(rules.GetDeny())
}
