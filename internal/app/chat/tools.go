package chat

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// mostOpen is how many calls stay in the frame. An older one is printed as it stands, and again when it ends.
const mostOpen = 4

var (
	openRoom  = draw.Room{Heading: 1, Output: 3}
	endedRoom = draw.Room{Heading: 4, Output: 5, Changes: 40}
)

// tools shows the agent's calls, each in the frame while it is open and in the scrollback once it has ended, and its plan.
type tools struct {
	out    *scrollback
	folder string
	calls  work.Calls
	open   []*work.Call
	// judged holds the changes that a request has shown of each call, so that they are not shown twice.
	judged map[*work.Call][]*messages.Diff
	// denied is the call that was refused last. Its failure is no news.
	denied *work.Call
	// last is the newest call that had output or changes.
	last *messages.ToolCall

	// plan is the newest list of steps, and printedPlan the one that the scrollback has.
	plan, printedPlan []*messages.PlanStep
}

// take returns the call that an event is about, if any.
func (t *tools) take(event *messages.Event) *work.Call {
	call := t.calls.Note(event)
	switch p := event.GetPayload().(type) {
	case *messages.Event_ToolCall, *messages.Event_ToolCallUpdate:
		t.changed(call, event.GetToolCall() != nil)
	case *messages.Event_OtherUpdate:
		t.planned(work.PlanIn(event))
	case *messages.Event_PermissionResolved:
		if p.PermissionResolved.GetOutcome() == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED {
			t.close(call)
			t.denied = call
			note := "denied"
			if rule := p.PermissionResolved.GetRule(); rule != "" {
				note += " by the rule " + terminal.Command(rule)
			}
			t.out.entry(t.out.pen.Call(t.out.pen.Paint(terminal.Red, "✗"), t.typed(call), note, draw.Room{Heading: endedRoom.Heading}))
		}
	case *messages.Event_WorkspaceReady:
		t.folder = p.WorkspaceReady.GetCwd()
	}
	if steps.EndsCalls(event) {
		t.release(0, "ended unfinished")
		t.calls.End()
	}
	return call
}

func (t *tools) typed(call *work.Call) *messages.ToolCall {
	return draw.Within(t.folder, call.Merged())
}

func (t *tools) changed(call *work.Call, starts bool) {
	switch merged := call.Merged(); {
	case len(merged.GetSteps()) > 0:
		t.close(call)
		t.planned(merged.GetSteps())
	case call == t.denied:
	case work.Finished(merged):
		t.close(call)
		t.ended(call)
	case starts && !slices.Contains(t.open, call):
		t.open = append(t.open, call)
		t.release(mostOpen, "still open")
	}
}

func (t *tools) close(call *work.Call) {
	t.open = slices.DeleteFunc(t.open, func(c *work.Call) bool { return c == call })
}

func (t *tools) ended(call *work.Call) {
	typed, p, room := t.typed(call), t.out.pen, endedRoom
	if slices.EqualFunc(t.judged[call], typed.GetDiffs(), func(a, b *messages.Diff) bool { return proto.Equal(a, b) }) {
		room.Changes = 0
	}
	delete(t.judged, call)
	if typed.GetOutput() != "" || len(typed.GetDiffs()) > 0 {
		t.last = typed
	}
	mark, note := p.Paint(terminal.Green, "●"), ""
	if draw.Failed(typed) {
		mark, note, room.Changes = p.Paint(terminal.Red, "✗"), "failed", 0
		if typed.GetExitCode() != 0 {
			note = fmt.Sprintf("exit status %d", typed.GetExitCode())
		}
	} else if typed.GetCommand() == "" && typed.GetKind() != "execute" {
		room.Output = 0 // What a file holds, or a search has found, is for the agent.
	}
	t.out.entry(p.Call(mark, typed, note, room))
}

// shown notes that a request has shown a call's changes.
func (t *tools) shown(call *work.Call, typed *messages.ToolCall) {
	if t.judged == nil {
		t.judged = map[*work.Call][]*messages.Diff{}
	}
	t.judged[call] = typed.GetDiffs()
}

// expand prints the newest output or change whole.
func (t *tools) expand() {
	if t.last != nil {
		t.out.entry(t.out.pen.Call(t.out.pen.Paint(terminal.Faint, "●"), t.last, "", draw.Whole))
	}
}

// release prints the oldest open calls as they stand, until no more than keep are left.
func (t *tools) release(keep int, note string) {
	for ; len(t.open) > keep; t.open = t.open[1:] {
		t.out.entry(t.out.pen.Call(t.out.pen.Paint(terminal.Faint, "○"), t.typed(t.open[0]), note, endedRoom))
	}
}

// planned prints a plan whose steps are new. Progress through them is shown in the frame, and at the turn's end.
func (t *tools) planned(plan []*messages.PlanStep) {
	if len(plan) > 0 {
		t.plan = plan
		t.printPlan(func(a, b *messages.PlanStep) bool { return a.GetText() == b.GetText() })
	}
}

func (t *tools) printPlan(same func(a, b *messages.PlanStep) bool) {
	if slices.EqualFunc(t.plan, t.printedPlan, same) {
		return
	}
	t.printedPlan = t.plan
	t.out.entry(t.out.pen.Under(t.out.pen.Paint(terminal.Cyan, "◆")+" ", func(p draw.Pen) []string {
		return append([]string{p.Paint(terminal.Bold, "Plan")}, p.Plan(t.plan)...)
	}))
}

// step says how far the plan is, or nothing.
func (t *tools) step() string {
	at := slices.IndexFunc(t.plan, func(s *messages.PlanStep) bool { return s.GetStatus() == "in_progress" })
	if at < 0 {
		return ""
	}
	return fmt.Sprintf("step %d of %d: %s", at+1, len(t.plan), t.plan[at].GetText())
}

func (t *tools) finish() {
	t.release(0, "")
	t.printPlan(func(a, b *messages.PlanStep) bool { return proto.Equal(a, b) })
	t.judged = nil
}

func (t *tools) unsettled() (rows []string) {
	for i, call := range t.open {
		if i == 0 && !t.out.listing {
			rows = append(rows, "")
		}
		rows = append(rows, t.out.pen.Call(t.out.pen.Paint(terminal.Yellow, "○"), t.typed(call), "", openRoom)...)
	}
	return rows
}
