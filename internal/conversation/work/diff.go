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
// unchanged ones round them. A line "@@ N unchanged lines" stands for those left out before a part.
// It gives no line numbers, since the texts may be any part of the file.
func ChangedLines(diff *messages.Diff) string {
	diff = narrow(diff)
	before, after := diff.GetOldText(), diff.GetNewText()
	// The edits are made from these very texts, and so they fit.
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), contextLines)
	marks := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	var out strings.Builder
	var passed uint64
	for i, hunk := range unified.Hunks {
		above := uint64(max(hunk.FromLine-1, 0)) + diff.GetLinesOmitted()
		// Agents send a part of a file with three lines of context, so one line at its top is no gap.
		if gap := above - passed; gap > 1 {
			fmt.Fprintf(&out, "@@ %d unchanged lines\n", gap)
		} else if i > 0 {
			out.WriteString("@@ 1 unchanged line\n")
		}
		passed = above
		for _, line := range hunk.Lines {
			if line.Kind != udiff.Insert {
				passed++
			}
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
