package draw

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/messages"
)

// Room is how many rows each part of a call may take. Zero leaves out the output or the changes.
type Room struct{ Heading, Output, Changes int }

// Whole leaves nothing out.
var Whole = Room{math.MaxInt, math.MaxInt, math.MaxInt}

// Within returns a typed call whose paths inside a folder are relative to it.
func Within(folder string, call *messages.ToolCall) *messages.ToolCall {
	if call == nil {
		return nil
	}
	call = proto.CloneOf(call)
	inside := folder + string(filepath.Separator)
	for i, path := range call.GetPaths() {
		call.Paths[i] = strings.TrimPrefix(path, inside)
	}
	for _, diff := range call.GetDiffs() {
		diff.Path = strings.TrimPrefix(diff.GetPath(), inside)
	}
	if call.GetDirectory() == folder {
		call.Directory = ""
	}
	return call
}

// Failed reports whether a call has failed. Some agents call a command that did "completed".
func Failed(call *messages.ToolCall) bool {
	return call.GetStatus() == "failed" || call.GetExitCode() != 0
}

// Call draws a call behind a painted mark: what it does and a note on that, its changes, and the end of its output.
func (p Pen) Call(mark string, call *messages.ToolCall, note string, room Room) []string {
	return p.Under(mark+" ", func(p Pen) []string {
		rows := p.heading(call, room.Heading)
		if last := len(rows) - 1; note != "" && ansi.StringWidth(rows[last]+"  "+p.Paint("", note)) <= p.Width {
			rows[last] += "  " + p.Paint(terminal.Faint, note)
		} else if note != "" {
			rows = append(rows, p.Prose(terminal.Faint, note)...)
		}
		if room.Changes > 0 {
			rows = append(rows, p.Start(p.changes(call), room.Changes)...)
		}
		return append(rows, p.output(call, room.Output)...)
	})
}

func (p Pen) heading(call *messages.ToolCall, room int) []string {
	rows := p.Prose(terminal.Bold, work.Summary(call))
	if command := strings.TrimSpace(call.GetCommand()); command != "" && call.GetMcpTool() == "" {
		rows = p.Under(p.Paint(terminal.Faint, "$")+" ", func(p Pen) []string { return p.Verbatim(terminal.Bold, command) })
	} else if title := strings.TrimSpace(call.GetTitle()); title != "" && len(call.GetPaths()) == 0 && call.GetMcpTool() == "" {
		rows = p.Prose(terminal.Bold, title) // It is all there is to go by, and may be the command.
	}
	if len(rows) > room {
		rows = append(rows[:room-1], p.Fit(rows[room-1]+" …"))
	}
	return rows
}

// Request draws all that a user needs to judge a call, uncut.
func (p Pen) Request(call *messages.ToolCall) []string {
	rows := p.heading(call, math.MaxInt)
	section := func(label, text string) {
		if text != "" {
			rows = append(rows, p.Under(p.Paint(terminal.Faint, label+":")+" ", func(p Pen) []string { return p.Prose("", text) })...)
		}
	}
	section("title", work.UnsaidTitle(call))
	section("in", call.GetDirectory())
	if paths := call.GetPaths(); len(paths) > 1 || len(paths) == 1 && (call.GetCommand() != "" || !strings.HasSuffix(work.Summary(call), " "+paths[0])) {
		section("paths", strings.Join(paths, "\n"))
	}
	if call.GetMcpTool() != "" {
		section("command", call.GetCommand())
	}
	section("input", call.GetInput())
	section("reason", call.GetReason())
	if plan := call.GetPlan(); plan != "" {
		rows = append(append(rows, ""), p.Markdown(plan)...)
	}
	return append(rows, p.changes(call)...)
}

func (p Pen) changes(call *messages.ToolCall) (rows []string) {
	for _, diff := range call.GetDiffs() {
		if paths := call.GetPaths(); len(paths) != 1 || paths[0] != diff.GetPath() {
			rows = append(rows, p.Prose(terminal.Underlined, diff.GetPath())...)
		}
		for line := range strings.Lines(work.ChangedLines(diff)) {
			if place, ok := strings.CutPrefix(line, "@@ "); ok {
				rows = append(rows, p.Marked(terminal.Faint, "⋮", terminal.Faint, place)...)
				continue
			}
			style := cmp.Or(changeStyle(line), terminal.Faint)
			rows = append(rows, p.Under(p.Paint(style, line[:1])+" ", func(p Pen) []string { return p.Verbatim(style, line[1:]) })...)
		}
	}
	return rows
}

// Patch colours a unified diff.
func (p Pen) Patch(patch string) (rows []string) {
	for line := range strings.Lines(patch) {
		style := changeStyle(line)
		if strings.HasPrefix(line, "@@") {
			style = terminal.Cyan
		} else if strings.HasPrefix(line, "diff ") {
			style = terminal.Bold
		}
		rows = append(rows, p.Verbatim(style, line)...)
	}
	return rows
}

func changeStyle(line string) terminal.Style {
	switch line[0] {
	case '+':
		return terminal.Green
	case '-':
		return terminal.Red
	}
	return ""
}

// colours are left out of a command's output, which they would fill if they were spelled out as other escapes are.
var colours = lazy.Regexp(`\x1b\[[0-9;:]*[mK]`)

func (p Pen) output(call *messages.ToolCall, room int) []string {
	text := strings.Trim(call.GetOutput(), "\r\n")
	if strings.TrimSpace(text) == "" || room == 0 {
		return nil
	}
	bar := p.Paint(terminal.Faint, "│") + " "
	return p.behind(bar, bar, func(p Pen) []string {
		lines := strings.Split(text, "\n")
		shown := lines[len(lines)-min(len(lines), room):]
		for i, line := range shown {
			// Of a line that a command has drawn again and again, as for progress, the last stands.
			line = strings.TrimRight(colours().ReplaceAllString(line, ""), "\r")
			shown[i] = line[strings.LastIndexByte(line, '\r')+1:]
		}
		rows := p.Verbatim(terminal.Faint, strings.Join(shown, "\n"))
		switch earlier := len(lines) - len(shown); {
		case len(rows) > room, call.GetOutputOmitted() > 0:
			return append([]string{p.Paint(terminal.Faint, "…")}, rows[len(rows)-min(len(rows), room):]...)
		case earlier > 0:
			return append([]string{p.Fit(p.Paint(terminal.Faint, "… "+count(earlier, "earlier line")))}, rows...)
		}
		return rows
	})
}

// Start keeps the first rows, and says how many more there are.
func (p Pen) Start(rows []string, room int) []string {
	if len(rows)-1 <= room {
		return rows
	}
	return append(rows[:room], p.Fit(p.Paint(terminal.Faint, "… "+count(len(rows)-room, "more line"))))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Plan draws the agent's list of steps.
func (p Pen) Plan(steps []*messages.PlanStep) (rows []string) {
	for _, step := range steps {
		switch text := step.GetText(); step.GetStatus() {
		case "completed":
			rows = append(rows, p.Marked(terminal.Green, "✓", terminal.Faint, text)...)
		case "in_progress":
			rows = append(rows, p.Marked(terminal.Cyan, "▸", terminal.Bold, text)...)
		default:
			rows = append(rows, p.Marked(terminal.Faint, "○", "", text)...)
		}
	}
	return rows
}
