package permission

import (
	"slices"

	"github.com/agentruntime/agentruntime/messages"
)

// Within narrows a policy and rules until they allow nothing that the outer ones do not.
func Within(
	policy messages.PermissionPolicy, rules *messages.PermissionRules, outer messages.PermissionPolicy, outerRules *messages.PermissionRules,
) (messages.PermissionPolicy, *messages.PermissionRules) {
	narrowed := &messages.PermissionRules{Allow: slices.Clone(rules.GetAllow()), Deny: slices.Clone(rules.GetDeny())}
	if outer != policyAllow {
		narrowed.Allow = slices.DeleteFunc(narrowed.Allow, func(pattern string) bool { return !slices.Contains(outerRules.GetAllow(), pattern) })
	}
	for _, pattern := range outerRules.GetDeny() {
		if !slices.Contains(narrowed.GetDeny(), pattern) {
			narrowed.Deny = append(narrowed.Deny, pattern)
		}
	}
	return Stricter(policy, outer), narrowed
}
