package transcript

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// The statuses that a reader gives to a call of which the agent said no last word.
const (
	// Denied is for a call whose permission was refused.
	Denied = "denied"
	// Abandoned is for a call that was open when its execution ended.
	Abandoned = "failed: its agent ended first"
)

const (
	// outlineBytes is how much an outline keeps of a command and of the end of the output.
	outlineBytes = 2000
	outlinePaths = 100
)

// outline returns a typed call with its long parts cut, so that many can be held. Its diffs have their paths alone.
func outline(call *messages.ToolCall) *messages.ToolCall {
	short := func(text string) string { return strings.Clone(work.Head(text, outlineBytes)) }
	cut := &messages.ToolCall{
		Id: short(call.GetId()), Title: short(call.GetTitle()), Kind: work.Line(call.GetKind(), labelBytes), Status: work.Line(call.GetStatus(), labelBytes),
		Command: short(call.GetCommand()), McpServer: short(call.GetMcpServer()), McpTool: short(call.GetMcpTool()),
		Output: strings.Clone(work.Tail(call.GetOutput(), outlineBytes)), ExitCode: call.GetExitCode(),
		OutputOmitted: call.GetOutputOmitted(), OutputContinues: call.GetOutputContinues(),
	}
	cut.OutputOmitted += uint64(len(call.GetOutput()) - len(cut.GetOutput()))
	for _, path := range call.GetPaths()[:min(len(call.GetPaths()), outlinePaths)] {
		cut.Paths = append(cut.Paths, short(path))
	}
	for _, diff := range call.GetDiffs()[:min(len(call.GetDiffs()), outlinePaths)] {
		cut.Diffs = append(cut.Diffs, &messages.Diff{Path: short(diff.GetPath())})
	}
	return cut
}

// Then returns the outline of a call after a later change. Either may be nil, or an outline.
func Then(call, change *messages.ToolCall) *messages.ToolCall {
	return outline(work.Merge(call, change))
}

// CallLine returns a merged call as one line: what was done to what, and how that ended.
func CallLine(call *messages.ToolCall) string {
	status := cmp.Or(call.GetStatus(), "pending")
	if code := call.GetExitCode(); code != 0 {
		status = fmt.Sprintf("failed: exit status %d", code)
	}
	return work.Summary(call) + " (" + status + ")"
}

// Over reports whether no more is expected of a call.
func Over(call *messages.ToolCall) bool {
	return work.Finished(call) || call.GetStatus() == Denied || call.GetStatus() == Abandoned
}

// EndsExecution reports whether the agent is gone after an event, and its open calls with it.
func EndsExecution(event *messages.Event) bool {
	return event.GetExecutionStopped() != nil || event.GetExecutionFailed() != nil
}

// CallIn returns what an event says of one of the session's own tool calls, or nil.
func CallIn(event *messages.Event) *messages.ToolCall {
	if event.GetPermissionRequested().GetChild() != nil {
		return nil
	}
	return cmp.Or(event.GetToolCall(), event.GetToolCallUpdate(), event.GetPermissionRequested().GetToolCall())
}

// details reads a call's events again, and returns its input, diffs and output in full.
func (r *Reader) details(ctx context.Context, seqs []uint64) (string, error) {
	var (
		call   *messages.ToolCall
		output strings.Builder
	)
	for _, seq := range seqs {
		event, err := r.events.log.Event(ctx, seq, r.events.page)
		if err != nil {
			return "", err
		}
		// The output is gathered apart, as merging would copy it again for each piece.
		if call = work.Merge(call, CallIn(event)); call.GetOutput() != "" && !call.GetOutputContinues() {
			output.Reset()
		}
		if output.Len() < replyBytes {
			output.WriteString(call.GetOutput())
		}
		call.Output = ""
	}
	text := work.Describe(call)
	if output.Len() > 0 {
		text += "output:\n" + output.String()
	}
	return text, nil
}

const (
	// keptEvents is how many of a call's first events are read again, and how many of its last.
	// Those between are of output that streamed, which the last ones repeat.
	keptEvents = 8
	// keptPieces takes its place for output that came in pieces.
	keptPieces = 4096
)

// note adds an event of the call.
func (c *scouted) note(event *messages.Event) {
	c.outline = Then(c.outline, CallIn(event))
	kept := keptEvents
	if c.outline.GetOutputContinues() {
		kept = keptPieces
	}
	if len(c.events) >= 2*kept {
		c.events = slices.Delete(c.events, kept, len(c.events)-kept+1)
	}
	c.events = append(c.events, event.GetSeq())
}
