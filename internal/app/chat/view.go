package chat

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// usersCursor is the shape that Bubble Tea encodes as the terminal's own setting, and so never sets.
const usersCursor tea.CursorShape = -1

// mostQueued is how many waiting messages are listed.
const mostQueued = 3

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// frame is the rows under the scrollback, which are drawn again at each change.
type frame struct {
	rows   []string
	cursor tea.Position
}

func (m *model) View() tea.View {
	rows, cursor := m.frame.rows, m.frame.cursor
	if over := len(rows) - max(m.height-max(m.out.printing, 1), 1); over > 0 {
		rows, cursor.Y = rows[over:], max(cursor.Y-over, 0)
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.Cursor = &tea.Cursor{Position: cursor, Shape: usersCursor}
	view.ReportFocus = true
	return view
}

func (m *model) layOut() frame {
	if m.done() {
		return frame{rows: []string{" "}}
	}
	p := m.out.pen
	var above, hints []string
	prompt := p.Paint(userStyle, ">") + " "
	if m.dialog.ask != nil {
		above, prompt, hints = m.dialog.layOut(p, m.height-7)
		above = append([]string{""}, above...)
	} else {
		if above = slices.Concat(m.doing(), m.queued()); len(above) > 0 {
			above = append([]string{""}, above...)
		}
		above = append(above, "")
		if m.transcript.turns.running != 0 && !m.draft.empty() && m.words.command(m.draft.text()) == "" {
			hints = []string{"Enter queues it", "Ctrl-S steers"}
		}
	}
	field, cursor := m.focused().layOut(prompt, p.Width, max(m.height/3, 1))
	below := m.words.layOut(p, m.focused().text(), max(m.height/3, 1))
	for ; len(hints) > 0; hints = hints[:len(hints)-1] {
		if row := p.Paint(terminal.Faint, "  "+strings.Join(hints, " · ")); p.Fit(row) == row {
			below = append(below, row)
			break
		}
	}
	below = append(below, statusLine(p, m.Session))

	// A dialog has printed its call already.
	if m.dialog.ask == nil {
		unsettled := m.transcript.unsettled()
		room := max(m.height-len(above)-len(field)-len(below)-2, 0)
		above = slices.Concat(unsettled[max(len(unsettled)-room, 0):], above)
	}
	cursor.Y += len(above)
	return frame{slices.Concat(above, field, below), cursor}
}

// doing says what the user is waiting for.
func (m *model) doing() []string {
	p, turns := m.out.pen, &m.transcript.turns
	what, notes := "working", []string{"Ctrl-C stops"}
	switch state, current := m.Session.GetState(), m.outbox.current; {
	case m.stopping:
		what, notes = "stopping", []string{"Ctrl-C again leaves"}
	case current != nil && current.command != "":
		what = "/" + current.command
	case current != nil && !m.busy():
		what = "sending"
	case m.feed.lost:
		return p.Marked(terminal.Yellow, "·", "", "the server has gone; the next message looks for it, or starts it")
	case !m.busy():
		return nil
	case m.dialog.waiting:
		what, notes = "the agent asks, once you stop typing", nil
	case turns.running == 0 && turns.background:
		what = "working outside a turn"
	case state == messages.SessionState_SESSION_STATE_WAITING, state == messages.SessionState_SESSION_STATE_QUEUED:
		what = "waiting"
	case state == messages.SessionState_SESSION_STATE_STARTING:
		what = "starting " + m.Session.GetAgent()
	case m.transcript.thought != "":
		what = "thinking"
	}
	if took := time.Since(turns.began); turns.running != 0 && took >= time.Second {
		notes = slices.Insert(notes, 0, took.Truncate(time.Second).String())
	}
	row := p.Paint(terminal.Cyan, string(spinner[m.beats%len(spinner)])+" "+what)
	if len(notes) > 0 {
		row += p.Paint(terminal.Faint, " · "+strings.Join(notes, " · "))
	}
	rows := []string{p.Fit(row)}
	if step := m.transcript.tools.step(); step != "" && turns.busy() {
		rows = append(rows, p.Fit(p.Paint(terminal.Faint, "  "+step)))
	}
	return rows
}

// queued lists the session's queue, and then what waits here.
func (m *model) queued() (rows []string) {
	p := m.out.pen
	add := func(label, text string) {
		rows = append(rows, p.Fit("  "+p.Paint(terminal.Faint, label)+" "+p.Paint(terminal.Magenta, work.Line(text, 4*p.Width))))
	}
	for _, run := range m.transcript.turns.queued {
		add("queued:", run.text)
	}
	for _, line := range m.outbox.waiting {
		add("to send:", line.text)
	}
	return p.Start(rows, mostQueued)
}
