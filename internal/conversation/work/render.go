package work

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	summaryBytes = 300
	summaryPaths = 5
)

// Summary returns one short line, with no control characters, that says what a call does to what.
func Summary(call *messages.ToolCall) string {
	call = Typed(call)
	title := cmp.Or(Line(call.GetTitle(), summaryBytes), call.GetKind())
	switch paths := call.GetPaths(); {
	case call.GetMcpTool() != "":
		title = call.GetMcpServer() + ": " + call.GetMcpTool()
	case call.GetCommand() != "":
		// Or two commands would read as one.
		title = strings.ReplaceAll(Head(strings.TrimSpace(call.GetCommand()), summaryBytes+4), "\n", " ⏎ ")
	case len(paths) > 0:
		verb := call.GetKind()
		unnamed := slices.ContainsFunc(paths, func(p string) bool { return !strings.Contains(title, path.Base(p)) })
		switch {
		case slices.Contains([]string{"read", "edit", "delete", "move"}, verb):
			title = verb + " " + listed(paths)
		case len(call.GetDiffs()) > 0:
			title = "edit " + listed(paths)
		case unnamed:
			title = joined(" ", title, listed(paths))
		}
	}
	return cmp.Or(Line(title, summaryBytes), "tool call")
}

// UnsaidTitle returns the title of a call that has only that and paths to go by, if [Summary] cuts it or leaves it out. It may be the command.
func UnsaidTitle(call *messages.ToolCall) string {
	call = Typed(call)
	title := strings.TrimSpace(call.GetTitle())
	if call.GetCommand()+call.GetPlan()+call.GetMcpTool() != "" || len(call.GetDiffs()) > 0 || len(call.GetPaths()) == 0 || strings.Contains(Summary(call), title) {
		return ""
	}
	return title
}

func listed(paths []string) string {
	if more := len(paths) - summaryPaths; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:summaryPaths], ", "), more)
	}
	return strings.Join(paths, ", ")
}

// Describe returns all that a user needs to judge a call, uncut, as lines to go under its [Summary].
// It may be empty. The text is the agent's, so a terminal must still escape its control characters.
func Describe(call *messages.ToolCall) string {
	call = Typed(call)
	var out strings.Builder
	section(&out, "command", call.GetCommand())
	section(&out, "in", call.GetDirectory())
	section(&out, "paths", strings.Join(call.GetPaths(), "\n"))
	section(&out, "input", call.GetInput())
	section(&out, "reason", call.GetReason())
	section(&out, "plan", call.GetPlan())
	for _, diff := range call.GetDiffs() {
		if lines := ChangedLines(diff); lines != "" {
			out.WriteString("changes to " + Line(diff.GetPath(), len(diff.GetPath())) + ":\n" + indented(lines))
		}
	}
	return out.String()
}

// section indents a text of several lines, so that none of them can pose as a label.
func section(out *strings.Builder, label, text string) {
	switch text = strings.TrimRight(text, "\n"); {
	case strings.Contains(text, "\n"):
		out.WriteString(label + ":\n" + indented(text))
	case text != "":
		out.WriteString(label + ": " + text + "\n")
	}
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

// Steps returns a plan with one step on each line, after its status.
func Steps(steps []*messages.PlanStep) string {
	var out strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&out, "[%s] %s\n", Line(step.GetStatus(), summaryBytes), Line(step.GetText(), len(step.GetText())))
	}
	return out.String()
}
