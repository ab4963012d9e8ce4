package chat

import (
	"context"
	"errors"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// outbox takes the user's lines one at a time, so that they take effect in the order that they were entered.
type outbox struct {
	waiting []*outgoing
	current *outgoing
	// runs holds those that were queued from here, and newestRun is the last of them.
	runs      map[uint64]bool
	newestRun uint64
}

type outgoing struct {
	text string
	// command is its name, if the line is one.
	command string
	steer   bool
	// putOff says that it waits for the session to be idle.
	putOff bool
	cancel context.CancelFunc
}

// next removes the first line that can be taken. A message never passes a command that was put off, which may be a reset.
func (o *outbox) next(busy bool) (line *outgoing, place int) {
	held := false
	for i, line := range o.waiting {
		if line.putOff && busy || held && (line.command == "" || line.command == "prompt") && !line.steer {
			held = true
			continue
		}
		o.waiting = slices.Delete(o.waiting, i, i+1)
		return line, i
	}
	return nil, 0
}

func (m *model) enter(text string, steer bool) {
	if strings.TrimSpace(text) != "" && !m.leaving {
		command := m.words.command(text)
		// A delete would not be refused, but would cut the turn short.
		m.outbox.waiting = append(m.outbox.waiting, &outgoing{text: text, command: command, steer: steer && command == "", putOff: command == "delete"})
	}
}

func (m *model) dropWaiting() {
	for _, line := range m.outbox.waiting {
		m.out.note(terminal.Yellow, "not sent: "+work.Line(line.text, 200))
	}
	m.outbox.waiting = nil
}

func (m *model) dispatch() tea.Cmd {
	if m.outbox.current != nil || m.stopping || m.failure != nil {
		return nil
	}
	line, place := m.outbox.next(m.busy())
	if line == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(m.ctx)
	m.outbox.current, line.cancel = line, cancel
	if line.command != "" {
		if !m.busy() {
			m.transcript.endReply()
		}
		m.out.message(">", line.text)
	}
	taken := Line{Text: line.text, MayWait: m.busy() && !m.leaving, Say: m.sayer(line.command)}
	steer := &messages.SteerRequest{Session: m.Session.GetId(), Content: []*messages.Content{{Block: &messages.Content_Text{Text: line.text}}}}
	return later(func() then {
		defer cancel()
		var outcome Outcome
		var err error
		if line.steer {
			_, err = m.API.Steer(ctx, steer)
		}
		if !line.steer || rpc.Failure(err).GetCode() == fault.NothingPending { // With no run to steer, it starts one.
			outcome, err = m.Take(ctx, taken), nil
		}
		return func() tea.Cmd {
			m.complain("the steer failed", err)
			return m.taken(line, place, outcome)
		}
	})
}

// sayer returns a function that prints a command's output from any goroutine.
func (m *model) sayer(command string) func(terminal.Style, string) {
	return func(style terminal.Style, text string) {
		m.post(then(func() tea.Cmd {
			switch p := m.out.pen; {
			case style == terminal.Red && command == "":
				m.out.note(style, text+"\nthe up arrow brings the message back")
			case style != "":
				m.out.more(p.Marked("", " ", style, text))
			case command == "diff":
				m.out.more(p.Patch(text))
			default:
				m.out.more(p.Verbatim("", text))
			}
			return nil
		}))
	}
}

func (m *model) taken(line *outgoing, place int, outcome Outcome) tea.Cmd {
	o := &m.outbox
	o.current, m.feed.paused = nil, false
	if outcome.Run != 0 {
		if o.runs == nil {
			o.runs = map[uint64]bool{}
		}
		o.runs[outcome.Run], o.newestRun = true, outcome.Run
	}
	switch {
	case outcome.Over:
		m.leaving = true
		m.dropWaiting()
	case m.stopping && line.command == "":
		return m.stop()
	case m.stopping:
		m.stopping = false
	case outcome.PutOff:
		line.putOff = true
		o.waiting = slices.Insert(o.waiting, min(place, len(o.waiting)), line)
		m.out.more(m.out.pen.Marked("", " ", terminal.Faint, "put off until the session is idle"))
	}
	return nil
}

// stop cancels what this chat has queued, newest first so that none starts meanwhile, and then stops the work in progress.
func (m *model) stop() tea.Cmd {
	turns := &m.transcript.turns
	var runs []uint64
	for run := range m.outbox.runs {
		if run > m.feed.after || slices.ContainsFunc(turns.queued, func(q queuedRun) bool { return q.id == run }) {
			runs = append(runs, run)
		}
	}
	slices.Sort(runs)
	slices.Reverse(runs)
	if turns.running != 0 || len(runs) == 0 {
		runs = append(runs, turns.running) // Zero is whatever the session does outside a turn.
	}
	m.stopping = true
	session, asked := m.Session.GetId(), m.dialog.ask
	if asked != nil {
		asked.stopped = true
	}
	return later(func() then {
		var failures error
		for _, run := range runs {
			// With no server to take the stop, the next one might go on with the run.
			_, err := m.API.Stop(m.ctx, &messages.StopRequest{Session: session, Run: run})
			failures = errors.Join(failures, err)
		}
		return func() tea.Cmd {
			m.stopping, m.feed.paused = false, false
			if asked != nil && failures != nil {
				asked.stopped = false
			}
			m.complain("the stop failed", failures)
			return nil
		}
	})
}
