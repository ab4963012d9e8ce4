package work

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentruntime/agentruntime/messages"
)

// contextLines are shown on each side of a change.
const contextLines = 2

// ChangedLines returns the lines that a diff removes and adds, each after "-" or "+", with a few
// unchanged ones round them. A line "@@ line N" starts each part that is not at the top.
func ChangedLines(diff *messages.Diff) string {
	diff = narrow(diff)
	before, after := diff.GetOldText(), diff.GetNewText()
	// The edits are made from these very texts, and so they fit.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), contextLines)
	marks := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	var out strings.Builder
	for _, hunk := range unified.Hunks {
		if at := uint64(hunk.FromLine) + diff.GetLinesOmitted(); at > 1 {
			fmt.Fprintf(&out, "@@ line %d\n", at)
		}
		for _, line := range hunk.Lines {
			out.WriteString(marks[line.Kind] + strings.TrimSuffix(line.Content, "\n") + "\n")
		}
	}
	return out.String()
}

// narrow leaves out the lines that both texts start and end with, but for the context.
func narrow(diff *messages.Diff) *messages.Diff {
	before, after := diff.GetOldText(), diff.GetNewText()
	shorter, start, end := min(len(before), len(after)), 0, 0
	for start < shorter && before[start] == after[start] {
		start++
	}
	for end < shorter-start && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	start = strings.LastIndexByte(before[:start], '\n') + 1
	for range contextLines {
		start = strings.LastIndexByte(before[:max(start-1, 0)], '\n') + 1
	}
	tail := before[len(before)-end:]
	for range contextLines + 1 {
		_, tail, _ = strings.Cut(tail, "\n")
	}
	return &messages.Diff{
		Path: diff.GetPath(), OldText: before[start : len(before)-len(tail)], NewText: after[start : len(after)-len(tail)],
		LinesOmitted: diff.GetLinesOmitted() + uint64(strings.Count(before[:start], "\n")),
	}
}
