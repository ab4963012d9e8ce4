// Package permission answers an agent's permission requests from a policy and rules.
// It does no I/O, and its work is bounded on any input. docs/permissions.md is its manual.
package permission

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	policyDeny  = messages.PermissionPolicy_PERMISSION_POLICY_DENY
	policyAsk   = messages.PermissionPolicy_PERMISSION_POLICY_ASK
	policyReads = messages.PermissionPolicy_PERMISSION_POLICY_READS
	policyAllow = messages.PermissionPolicy_PERMISSION_POLICY_ALLOW
)

// Verdict is what to do with a request.
type Verdict int

// Ask leaves the request to a client.
const (
	Ask Verdict = iota
	Allow
	Deny
)

func (v Verdict) String() string { return [...]string{"ask", "allow", "deny"}[v] }

// Decision is a verdict and its ground.
type Decision struct {
	Verdict Verdict
	// Rule is the pattern that decided, or empty if the policy did. If it took several, it is the first.
	// With Ask, it is a deny rule that the request could not be cleared of.
	Rule string
}

// Decide answers a request to make the call, in a session that works in cwd.
func Decide(policy messages.PermissionPolicy, rules *messages.PermissionRules, call *messages.ToolCall, cwd string) Decision {
	r := newRequest(call, cwd)
	denied, pattern := r.deniedBy(rules.GetDeny())
	switch {
	case denied == yes:
		return Decision{Deny, pattern}
	case policy == policyDeny:
		return Decision{Verdict: Deny}
	case denied == maybe:
		return Decision{Ask, pattern}
	case policy == policyAllow, policy == policyReads && r.onlyReads():
		return Decision{Verdict: Allow}
	}
	if pattern, ok := r.allowedBy(rules.GetAllow()); ok {
		return Decision{Allow, pattern}
	}
	return Decision{}
}

// Stricter returns the stricter policy, in the order deny, ask, reads, allow. One that is unspecified yields to the other.
func Stricter(a, b messages.PermissionPolicy) messages.PermissionPolicy {
	order := []messages.PermissionPolicy{policyAllow, policyReads, policyAsk, policyDeny}
	if slices.Index(order, b) > slices.Index(order, a) {
		return b
	}
	return a
}

// request is a tool call, taken apart.
type request struct {
	call *messages.ToolCall
	cwd  []string
	// line is nil if the call has no command.
	line  *line
	paths []string
	// access is what the call does to its paths, or empty if that is not known.
	access string
	budget
}

// accessOf maps the kinds of call that work on files to the prefix of their patterns.
var accessOf = map[string]string{"read": "read", "search": "read", "edit": "edit", "delete": "delete", "move": "move"}

func newRequest(call *messages.ToolCall, cwd string) *request {
	r := &request{call: call, cwd: resolve(nil, cwd), paths: slices.Clone(call.GetPaths()), access: accessOf[call.GetKind()]}
	if text := strings.Trim(call.GetCommand(), " \t\n"); text != "" {
		r.line = parseLine(text)
	}
	for _, diff := range call.GetDiffs() {
		r.paths = append(r.paths, diff.GetPath())
	}
	if len(call.GetDiffs()) > 0 && (r.access == "read" || r.access == "" && (r.line != nil || call.GetKind() != "execute")) {
		r.access = "edit"
	}
	return r
}

func (r *request) isTool() bool { return r.call.GetMcpServer() != "" || r.call.GetMcpTool() != "" }

func (r *request) tool() string { return r.call.GetMcpServer() + "/" + r.call.GetMcpTool() }

// needsPaths reports whether the paths need rules of their own. Those of a command mostly just describe it.
func (r *request) needsPaths() bool { return r.line == nil || len(r.call.GetDiffs()) > 0 }

func (r *request) onlyReads() bool {
	if r.line != nil {
		return r.access == "read" && r.line.readOnly()
	}
	// An input that is bare text, or names a command in a shape that was not understood, may be anything.
	input := gjson.Parse(r.call.GetInput())
	unread := input.Type == gjson.String || input.Get("command").Exists() || input.Get("cmd").Exists() || input.Get("commands").Exists()
	return r.access == "read" && !unread
}
