package chat

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// patience bounds the wait for an answer that the chat can do without.
const patience = 2 * time.Second

func (m *model) focused() *composer {
	if m.dialog.ask != nil {
		return m.dialog.field
	}
	return m.draft
}

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	field, asked := m.focused(), m.dialog.ask
	switch name := key.Keystroke(); name {
	case "ctrl+c":
		return m.interrupt()
	case "ctrl+d":
		switch {
		case !field.empty():
			field.edit(key)
		case asked == nil:
			m.leaving = true
		case !m.catchLateAnswer():
			return m.refuse()
		}
	case "enter", "ctrl+j", "ctrl+m", "ctrl+s":
		if asked != nil && name == "ctrl+s" || m.catchLateAnswer() {
			break
		}
		line := field.take()
		if asked != nil && m.words.command(line) == "" {
			return m.answer(line)
		}
		m.enter(line, name == "ctrl+s")
	case "up", "ctrl+p", "down", "ctrl+n":
		by := 1
		if name == "up" || name == "ctrl+p" {
			by = -1
		}
		if asked != nil {
			field.set(asked.options().move(field.text(), by))
		} else {
			field.move(key, by < 0)
		}
	case "tab":
		field.set(m.words.complete(field.text()))
	case "ctrl+o":
		m.transcript.tools.expand()
	case "ctrl+l":
		// The frame is drawn again from the second row. From the first, tmux would copy it to the scrollback each time.
		at := m.frame.cursor
		return tea.Sequence(tea.Raw(ansi.EraseEntireScreen+ansi.CursorPosition(at.X+1, at.Y+2)), tea.ClearScreen)
	case "ctrl+z":
		return tea.Suspend
	default:
		if field.edit(key); key.Text == "/" && field.text() == "/" {
			return m.findSkills()
		}
	}
	return nil
}

// interrupt ends the nearest thing: a command, else the session's work. It drops what has not been sent.
func (m *model) interrupt() tea.Cmd {
	typed := strings.TrimSpace(m.draft.text()) != ""
	if m.dialog.overtaken = (overtaken{}); m.dialog.ask == nil {
		m.draft.take()
	}
	m.dropWaiting()
	switch current := m.outbox.current; {
	case m.stopping || m.leaving:
		m.leaving, m.failure = true, ErrInterrupted
	case current != nil && current.command != "":
		m.stopping = true
		current.cancel()
	case current != nil:
		m.stopping = true // Only its answer says which run to stop.
	case m.busy():
		return m.stop()
	case !typed:
		m.out.note(terminal.Faint, "Ctrl-D leaves.")
	}
	return nil
}

func (m *model) findSkills() tea.Cmd {
	request := &messages.ListSkillsRequest{Session: m.Session.GetId()}
	return later(func() then {
		ctx, cancel := context.WithTimeout(m.ctx, patience)
		defer cancel()
		found, err := m.API.Running().ListSkills(ctx, request)
		return func() tea.Cmd {
			if err == nil {
				m.words.setSkills(found.GetSkills())
			}
			return nil
		}
	})
}
