package chat

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// scrollback prints settled rows above the frame, in order.
type scrollback struct {
	pen  draw.Pen
	rows []string
	// printing is how many rows are on their way to the terminal.
	printing int
	// listing says that the last entry was a single row, which another may follow with no blank row between.
	listing bool
}

// entry adds rows after a blank one, but keeps single rows together.
func (s *scrollback) entry(rows []string) {
	if len(rows) > 1 || len(rows) == 1 && !s.listing {
		s.rows = append(s.rows, "")
	}
	s.more(rows)
	s.listing = len(rows) == 1
}

// more adds rows to the last entry.
func (s *scrollback) more(rows []string) {
	s.rows, s.listing = append(s.rows, rows...), s.listing && len(rows) == 0
}

// note adds words of the program's own.
func (s *scrollback) note(style terminal.Style, text string) {
	switch style {
	case terminal.Red:
		s.entry(s.pen.Marked(style, "!", style, text))
	case terminal.Yellow: // Yellow words are hard to read on white.
		s.entry(s.pen.Marked(style, "■", "", text))
	default:
		s.entry(s.pen.Marked(style, "·", style, text))
	}
}

// message adds what a user has entered.
func (s *scrollback) message(mark, text string) {
	const room = 20
	s.more(append([]string{""}, s.pen.Under(s.pen.Paint(userStyle, mark)+" ", func(p draw.Pen) []string {
		return p.Start(p.Prose(userStyle, text), room)
	})...))
}

const userStyle = terminal.Bold + ";" + terminal.Magenta

func (s *scrollback) idle() bool { return s.printing == 0 && len(s.rows) == 0 }

// print sends the next rows. Bubble Tea makes room for them by scrolling, so they must fit on the screen with the frame.
func (s *scrollback) print(room int) tea.Cmd {
	if s.printing > 0 || len(s.rows) == 0 {
		return nil
	}
	s.printing = min(len(s.rows), max(room, 1))
	text := strings.Join(s.rows[:s.printing], "\n")
	if s.rows = s.rows[s.printing:]; text == "" {
		text = " " // Nothing at all is not printed.
	}
	return tea.Sequence(tea.Println(text), later(func() then {
		return func() tea.Cmd {
			s.printing = 0
			return nil
		}
	}))
}
