package handoff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// The working state takes at most one part in stateShare of the budget.
	stateShare   = 3
	lastCommands = 8
)

var (
	planFrame     = frame{"<handoff:plan>\nThe plan as it stands:\n", "\n</handoff:plan>\n"}
	approvedFrame = frame{"<handoff:approved-plan>\nThe plan that was approved:\n", "\n</handoff:approved-plan>\n"}
	filesFrame    = frame{"<handoff:files>\nFiles that were edited, the latest first:\n", "\n</handoff:files>\n"}
	commandsFrame = frame{"<handoff:commands>\nThe last commands, the latest last:\n", "\n</handoff:commands>\n"}
)

// workingState is where the job stands, for an agent that is to finish it.
type workingState struct {
	steps    []*messages.PlanStep
	approved string
	// files and commands are newest first.
	files    []file
	commands []*messages.ToolCall
}

// add takes the outlines of the tool calls, newest first.
func (s *workingState) add(call *messages.ToolCall) {
	if call.GetStatus() == "completed" && (len(call.GetDiffs()) > 0 || slices.Contains([]string{"edit", "delete", "move"}, call.GetKind())) {
		for _, path := range call.GetPaths() {
			s.addFile(file{path: path})
		}
	}
	if call.GetCommand() == "" && (call.GetKind() != "execute" || call.GetMcpTool() != "") {
		return
	}
	// The last failure is kept however many commands have looked into it since, unless it was run again.
	settled := func(later *messages.ToolCall) bool { return failed(later) || later.GetCommand() == call.GetCommand() }
	if len(s.commands) < lastCommands || failed(call) && !slices.ContainsFunc(s.commands, settled) {
		s.commands = append(s.commands, call)
	}
}

func failed(call *messages.ToolCall) bool {
	return call.GetStatus() == "failed" || call.GetStatus() == transcript.Abandoned || call.GetExitCode() != 0
}

// readPlans reads the plans that the state points to, however far back in the range they are.
func (s *workingState) readPlans(ctx context.Context, from *source) error {
	read := func(seq uint64) (*messages.Event, error) {
		if seq < from.From.GetSeq() || seq > from.Through {
			return &messages.Event{}, nil
		}
		return from.log.Event(ctx, seq, nil)
	}
	plan, err := read(from.Transcript.GetLastPlan())
	if err != nil {
		return err
	}
	request, err := read(from.Transcript.GetApprovedPlan())
	s.steps, s.approved = work.PlanIn(plan), work.Typed(transcript.CallIn(request)).GetPlan()
	return err
}

// A section's text may try to keep to a size. What is still over loses its middle.
type section struct {
	frame frame
	text  func(size int) string
	body  body
	room  int
}

// text returns the state in at most room bytes. The sections share the room evenly, and what one leaves goes to the others.
func (s *workingState) text(room int) string {
	sections := slices.DeleteFunc([]*section{
		{frame: planFrame, text: s.planText},
		{frame: approvedFrame, text: func(int) string { return s.approved }},
		{frame: filesFrame, text: s.filesText},
		{frame: commandsFrame, text: s.commandsText},
	}, func(next *section) bool { return next.text(room) == "" })
	bySize := slices.Clone(sections)
	slices.SortStableFunc(bySize, func(a, b *section) int { return cmp.Compare(len(a.text(room)), len(b.text(room))) })
	for i, next := range bySize {
		share := room / (len(bySize) - i)
		text := next.text(share - len(next.frame.open) - len(next.frame.close))
		if next.body = newBody(next.frame, text, max(share, 0)); next.body.size() <= share || share >= leastCut {
			next.room = min(next.body.size(), share)
			room -= next.room
		}
	}
	var out strings.Builder
	for _, next := range sections {
		if next.room > 0 {
			next.body.write(&out, next.room)
		}
	}
	return out.String()
}

// planText leaves out the steps that are done, if it must.
func (s *workingState) planText(size int) string {
	text := work.Steps(s.steps)
	open := slices.DeleteFunc(slices.Clone(s.steps), func(step *messages.PlanStep) bool { return step.GetStatus() == "completed" })
	if done := len(s.steps) - len(open); len(text) > size && done > 0 {
		text = fmt.Sprintf("(%d completed steps are not shown)\n%s", done, work.Steps(open))
	}
	return strings.TrimSuffix(text, "\n")
}

// commandsText gives its room to the failures first, and to the latest of those.
func (s *workingState) commandsText(size int) string {
	entries := make([]string, len(s.commands))
	for _, failures := range []bool{true, false} {
		for i, call := range s.commands {
			line := "$ " + transcript.CallLine(call) + "\n"
			if failed(call) != failures || len(line) > size {
				continue
			}
			// Each line of output is indented, so that none can pose as a command.
			output := strings.ReplaceAll(strings.TrimSpace(call.GetOutput()), "\n", "\n  ")
			if end := work.Tail(output, size-len(line)-len("  \n")); end != "" && (failures || work.HidesFailure(call)) {
				line += "  " + end + "\n"
			}
			entries[i], size = line, size-len(line)
		}
	}
	slices.Reverse(entries)
	return strings.TrimSuffix(strings.Join(entries, ""), "\n")
}
