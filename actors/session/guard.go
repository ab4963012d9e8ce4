package session

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// A policy sees only what an agent asks, and some agents start in a mode that never does.

// guard keeps an agent in a mode in which the user's policy and rules have an effect.
type guard struct {
	// wanted says that the user chose a policy other than allow, or a deny rule, or that the host has a hook.
	wanted bool
	// byDefault says that nobody chose the policy, which is then ask.
	byDefault bool
	// bound says that it is a child with such a policy or rule, whose profile cannot choose its way round them.
	bound bool
	// notice says what was done about the mode, or that it does not ask.
	notice *messages.OtherUpdate
}

func guardOf(now *state.State) guard {
	strict := now.GetChosenPermissions() && now.GetPermissions() != messages.PermissionPolicy_PERMISSION_POLICY_ALLOW
	denies := len(now.GetRules().GetDeny()) > 0
	bound := now.GetCreated().GetParent() != nil && (denies || now.GetPermissions() != messages.PermissionPolicy_PERMISSION_POLICY_ALLOW)
	return guard{wanted: strict || denies, byDefault: !now.GetChosenPermissions(), bound: bound}
}

// guarded counts the host's hook for permissions as a deny rule, since it too sees only what the agent asks.
func (s *session) guarded(a *attaching) *attaching {
	a.guard.wanted = a.guard.wanted || s.requests.hooked
	return a
}

// guardMode puts a mode that asks into the snapshot, if one is wanted and the user chose none. Where it
// leaves a mode that does not ask, it says so once: when that mode, or a new policy, is first stored.
func (a *attaching) guardMode() {
	offered := a.process.catalog
	mode := cmp.Or(a.snapshot.Mode(), offered.GetMode().GetCurrent())
	if !slices.Contains(offered.GetUnaskingModes(), mode) {
		return
	}
	isNew := mode != a.stored.GetSnapshot().GetConfig().GetMode() || !a.stored.GetSnapshot().GetComplete() || len(a.changes) > 0
	switch asking := offered.GetAskingMode(); {
	case (a.guard.wanted && !a.snapshot.ModeChosen() || a.guard.bound) && asking != "":
		a.snapshot = a.snapshot.WithMode(asking)
		a.guard.notice = event.Notice("info", "%s does not ask in its mode %q, so it is put in %q for the permission policy and rules to apply", a.agent, mode, asking)
	case isNew && (a.guard.wanted || a.guard.byDefault && !a.snapshot.ModeChosen()):
		cure := ""
		if asking != "" {
			cure = fmt.Sprintf(", so set the mode %q to be asked", asking)
		}
		a.guard.notice = event.Notice("warning", "%s is in the mode %q, in which it acts without asking; the permission policy and rules see only what it asks%s", a.agent, mode, cure)
	}
}

// tighten returns what a move to a profile changes of the policy and the rules. It never allows more.
func tighten(now *state.State, to *mail.Target) []proto.Message {
	rules := now.GetRules()
	for _, pattern := range to.Rules.GetDeny() {
		if !slices.Contains(rules.GetDeny(), pattern) {
			rules = &messages.PermissionRules{Allow: rules.GetAllow(), Deny: append(slices.Clone(rules.GetDeny()), pattern)}
		}
	}
	var policy messages.PermissionPolicy
	if to.Permissions != 0 && to.Permissions != messages.PermissionPolicy_PERMISSION_POLICY_ALLOW {
		// Even the default counts as chosen from now on, or an agent that never asks would get round both.
		policy = permission.Stricter(now.GetPermissions(), to.Permissions)
	}
	return permissionChanges(now, policy, rules)
}

// permissionChanges returns the payloads that store a policy, unless it is zero, and rules.
func permissionChanges(now *state.State, policy messages.PermissionPolicy, rules *messages.PermissionRules) (changes []proto.Message) {
	if policy != 0 && (policy != now.GetPermissions() || !now.GetChosenPermissions()) {
		changes = append(changes, &messages.PolicyChanged{Permissions: policy})
	}
	if !slices.Equal(rules.GetAllow(), now.GetRules().GetAllow()) || !slices.Equal(rules.GetDeny(), now.GetRules().GetDeny()) {
		changes = append(changes, &messages.RulesChanged{Rules: rules})
	}
	return changes
}
