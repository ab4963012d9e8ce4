package permission

import (
	"slices"
	"strings"
)

// allowedBy reports whether every part of the request has a rule, and returns the first one's pattern.
func (r *request) allowedBy(patterns []string) (first string, ok bool) {
	var rules []rule
	for _, pattern := range patterns[:min(len(patterns), maxRules)] {
		if parsed, err := parseRule(pattern, false); err == nil && r.spend(parseCost*len(pattern)) {
			rules = append(rules, parsed)
		}
	}
	some := func(covers func(rule) bool) bool {
		at := slices.IndexFunc(rules, covers)
		if at >= 0 && first == "" {
			first = rules[at].pattern
		}
		return at >= 0 && r.spend(at)
	}
	if r.isTool() {
		ok = some(func(by rule) bool { return by.tool != "" && r.glob(by.tool, r.tool()) })
		return first, ok
	}
	if r.line != nil && !some(func(by rule) bool { return by.line == r.line.text }) {
		if !r.line.plain {
			return "", false
		}
		for _, c := range r.line.commands {
			if !some(func(by rule) bool { return by.command != nil && r.allowsCommand(by.command, c) }) {
				return "", false
			}
		}
	}
	if r.needsPaths() {
		if r.access == "" || len(r.paths) == 0 {
			return "", false
		}
		for _, name := range r.paths {
			names := resolve(r.cwd, markTilde(name))
			if name == "" || !some(func(by rule) bool { return by.path != nil && r.allowsPath(by.path, names) }) {
				return "", false
			}
		}
	}
	return first, true
}

func (r *request) allowsCommand(pattern *command, c command) bool {
	fits := func(pattern, text string) bool {
		// "cat src/*" is not meant to reach src/../../x.
		return r.glob(pattern, text) && (pattern == text || !slices.Contains(strings.Split(text, "/"), ".."))
	}
	return r.spend(len(c.words)+len(c.env)) &&
		r.sequence(texts(pattern.env), texts(c.env), wild, fits) && r.sequence(texts(pattern.words), texts(c.words), wild, fits)
}

func (r *request) allowsPath(pattern *pathPattern, names []string) bool {
	if pattern.access != "" && pattern.access != r.access || !r.spend(len(pattern.glob)) {
		return false
	}
	glob := pattern.glob
	if pattern.floats() {
		glob = anyDepth + "/" + glob
	}
	if pattern.access == "" && !strings.Contains(pattern.glob, wild) {
		glob += "/" + anyDepth
	}
	return r.sequence(resolve(r.cwd, glob), names, anyDepth, r.glob)
}
