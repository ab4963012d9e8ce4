package permission

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// A session's rules are bounded so that a decision's budget holds them with room to spare.
const (
	maxRules     = 1000
	maxRuleBytes = 128 << 10
)

// Merge returns the rules without the patterns in remove, and then with those in add. It returns nil if none is left.
// It fails if a new pattern is not valid, if one to remove is no rule, or if the result is past a limit.
func Merge(rules, add *messages.PermissionRules, remove []string) (*messages.PermissionRules, error) {
	for _, pattern := range remove {
		if !slices.Contains(rules.GetAllow(), pattern) && !slices.Contains(rules.GetDeny(), pattern) {
			return nil, fmt.Errorf("there is no rule %.80q to remove; give its pattern exactly as the session shows it", pattern)
		}
	}
	count, size := 0, 0
	var err error
	merge := func(old, added []string) (merged []string) {
		kept := slices.DeleteFunc(slices.Clone(old), func(pattern string) bool { return slices.Contains(remove, pattern) })
		for i, pattern := range append(kept, added...) {
			if err != nil || slices.Contains(merged, pattern) {
				continue
			}
			merged, count, size = append(merged, pattern), count+1, size+len(pattern)
			if i >= len(kept) {
				err = Validate(pattern)
			}
			if err == nil && (count > maxRules || size > maxRuleBytes) {
				err = fmt.Errorf("a session can have %d rules, of %d KiB in all; remove some, or join them with a *", maxRules, maxRuleBytes>>10)
			}
		}
		return merged
	}
	merged := &messages.PermissionRules{Allow: merge(rules.GetAllow(), add.GetAllow()), Deny: merge(rules.GetDeny(), add.GetDeny())}
	if err != nil || count == 0 {
		return nil, err
	}
	return merged, nil
}

// Exact returns the patterns that allow this request and no other. That of an MCP tool holds for any arguments.
func Exact(call *messages.ToolCall, cwd string) ([]string, error) {
	r := newRequest(call, cwd)
	var patterns []string
	switch {
	case r.isTool() && call.GetMcpTool() != "":
		patterns = append(patterns, "mcp:"+globEscapes.Replace(r.tool()))
	case r.isTool(), r.needsPaths() && (r.access == "" || len(r.paths) == 0 || slices.Contains(r.paths, "")):
		return nil, errors.New("the request names no command, file or MCP tool to make a rule from; answer it just this once")
	default:
		if r.line != nil {
			patterns = append(patterns, r.line.exact())
		}
		if r.needsPaths() {
			for _, name := range r.paths[:min(len(r.paths), maxRules)] {
				// A slash at the end would mean all that is below, so the root is "/.".
				name = cmp.Or(strings.Join(resolve(r.cwd, markTilde(name)), "/"), ".")
				patterns = append(patterns, r.access+":/"+globEscapes.Replace(name))
			}
		}
	}
	rules, err := Merge(nil, &messages.PermissionRules{Allow: patterns}, nil)
	if err != nil {
		return nil, fmt.Errorf("no rule can be made from the request, so answer it just this once: %w", err)
	}
	// A name that ends in a space, say, reads back as another.
	if _, ok := r.allowedBy(rules.GetAllow()); !ok {
		return nil, errors.New("no rule can name this request exactly; answer it just this once")
	}
	return rules.GetAllow(), nil
}

// exact is the line itself if that reads as a pattern for this one command. Any other line is matched whole,
// as its commands may be harmless only together.
func (l *line) exact() string {
	if by, err := parseRule(l.text, false); err == nil && l.plain && len(l.commands) == 1 && by.command != nil {
		c := l.commands[0]
		if slices.Equal(by.command.env, c.env) && slices.Equal(by.command.words, c.words) &&
			!strings.Contains(strings.Join(texts(slices.Concat(c.env, c.words)), ""), wild) {
			return l.text
		}
	}
	return "line:" + l.text
}
