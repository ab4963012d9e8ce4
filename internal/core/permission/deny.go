package permission

import (
	"path"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// deniedBy returns the surest match of any deny rule, and that rule's pattern.
func (r *request) deniedBy(patterns []string) (surest match, by string) {
	if len(patterns) == 0 {
		return no, ""
	}
	reach := r.reach()
	for _, pattern := range patterns {
		// A rule that cannot be read might have been for anything.
		found := maybe
		if parsed, err := parseRule(pattern, true); err == nil {
			found = r.denies(parsed, reach)
		}
		if !r.spend(parseCost*len(pattern)) || reach.hidden {
			found = max(found, maybe)
		}
		if found > surest {
			surest, by = found, pattern
		}
		if surest == yes || r.spent() {
			break
		}
	}
	return surest, by
}

func (r *request) denies(by rule, reach *reach) (found match) {
	if strings.TrimSpace(by.pattern) == "*" || by.tool != "" && r.isTool() && r.glob(by.tool, r.tool()) || by.line != "" && slices.Contains(reach.lines, by.line) {
		return yes
	}
	if by.command != nil {
		if r.call.GetKind() == "execute" && r.line == nil && !r.isTool() {
			found = maybe
		}
		for _, words := range reach.commands {
			found = max(found, r.deniesCommand(by.command.words, words))
		}
	}
	if by.path != nil {
		found = max(found, r.deniesFiles(by.path, reach))
	}
	return found
}

// deniesCommand matches the program by its name, the pattern's flags anywhere, and its other words in order.
func (r *request) deniesCommand(pattern, words []word) match {
	if !r.glob(program(pattern[0]), program(words[0])) {
		return no
	}
	switch found := r.hasArguments(pattern[1:], words[1:], r.glob); {
	case found != no:
		return found
	case anyOpen(words) || r.hasArguments(pattern[1:], words[1:], r.overlaps) != no:
		return maybe
	}
	return no
}

func program(w word) string { return strings.TrimSuffix(strings.ToLower(path.Base(w.text)), ".exe") }

func (r *request) hasArguments(pattern, args []word, fits func(pattern, text string) bool) match {
	found, next := yes, 0
	for _, want := range texts(pattern) {
		switch {
		case want == wild:
		case isFlag(want):
			if !r.hasFlag(args, want, fits) {
				return no
			}
		default:
			at := slices.IndexFunc(args[next:], func(arg word) bool { return fits(want, arg.text) })
			if at < 0 {
				return no
			}
			// "git -C x push" is a push. "git stash push" is none, but "rm a b" does remove b.
			if next == 0 && pattern[0].literal() && slices.ContainsFunc(operands(args[:at]), word.literal) {
				found = maybe
			}
			next += at + 1
		}
	}
	return found
}

// operands returns the words that are neither a flag nor, perhaps, its value.
func operands(args []word) (found []word) {
	for i, arg := range args {
		if !isFlag(arg.text) && (i == 0 || !isFlag(args[i-1].text)) {
			found = append(found, arg)
		}
	}
	return found
}

// hasFlag finds "--force" in "--force=x" too, and "-rf" in "-f -r".
func (r *request) hasFlag(args []word, flag string, fits func(pattern, text string) bool) bool {
	if r.spent() {
		return false
	}
	var letters strings.Builder
	for _, arg := range args {
		if name, _, _ := strings.Cut(arg.text, "="); fits(flag, arg.text) || fits(flag, name) {
			return true
		}
		if isFlag(arg.text) && arg.text[1] != '-' {
			letters.WriteString(arg.text[1:])
		}
	}
	return flag[1] != '-' && r.spend(len(flag)*letters.Len()) && strings.Trim(flag[1:], letters.String()) == ""
}

// mayDo reports whether an edit may really be a delete or a move, as a patch can be either.
func (r *request) mayDo(access string) bool {
	empties := slices.ContainsFunc(r.call.GetDiffs(), func(d *messages.Diff) bool { return d.GetNewText() == "" })
	return r.access == "edit" && (access == "delete" && empties || access == "move" && (empties || len(r.call.GetPaths()) > 1))
}

// deniesFiles ignores case, as some file systems do. It covers all that is below a match, and the folder of "folder/*".
func (r *request) deniesFiles(pattern *pathPattern, reach *reach) (found match) {
	// What a command does to a file is not known.
	if pattern.access != "" && r.line == nil && r.access != "" && pattern.access != r.access {
		if r.mayDo(pattern.access) {
			return min(maybe, r.deniesFiles(&pathPattern{glob: pattern.glob}, reach))
		}
		return no
	}
	if reach.anyFile {
		found = maybe
	}
	glob := strings.TrimSuffix(pattern.glob, "/"+wild)
	want := lower(resolve(r.cwd, glob+"/"+anyDepth))
	if pattern.floats() {
		want = lower(resolve(nil, anyDepth+"/"+glob+"/"+anyDepth))
	}
	cwd := lower(r.cwd)
	for _, names := range reach.files {
		if pattern.floats() {
			// The name of a folder above the session's must not deny all its work.
			names, _ = below(cwd, names)
		}
		if r.sequence(want, names, anyDepth, r.glob) {
			return yes
		}
		if found == no && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, wild) }) && r.sequence(want, names, anyDepth, r.overlaps) {
			found = maybe
		}
		if r.spent() {
			break
		}
	}
	return found
}

func lower(names []string) []string {
	lowered := make([]string, len(names))
	for i, name := range names {
		lowered[i] = strings.ToLower(name)
	}
	return lowered
}
