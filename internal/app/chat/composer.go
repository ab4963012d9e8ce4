package chat

import (
	"math"
	"strings"
	"time"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// mostRecalled is the size of the longest message that comes back as text to edit, and not as a label.
const mostRecalled = 2000

// composer is a text area that keeps pastes whole, and brings back earlier messages.
type composer struct {
	area   textarea.Model
	pastes pastes
	// touched is when the user last changed it.
	touched time.Time

	// history is oldest first. While back is above zero, the area shows the entry that far back, and aside has the draft.
	history []string
	back    int
	aside   string
}

func newComposer() *composer {
	area := textarea.New()
	area.Prompt, area.ShowLineNumbers = "", false
	area.DynamicHeight, area.MaxContentHeight, area.MaxWidth = true, math.MaxInt32, 0
	area.SetStyles(textarea.Styles{})
	area.SetVirtualCursor(false)
	area.KeyMap.InsertNewline.SetKeys("alt+enter", "shift+enter")
	// These work on a selection that is not drawn, or on a clipboard that is not looked for.
	keys := &area.KeyMap
	for _, binding := range []interface{ Unbind() }{
		&keys.Paste, &keys.CopySelection, &keys.SelectAll, &keys.SelectLineUp, &keys.SelectLineDown,
		&keys.SelectWordForward, &keys.SelectWordBackward, &keys.SelectCharacterForward, &keys.SelectCharacterBackward,
	} {
		binding.Unbind()
	}
	area.Focus()
	return &composer{area: area}
}

func (c *composer) text() string { return c.area.Value() }
func (c *composer) empty() bool  { return c.text() == "" }

func (c *composer) set(text string) {
	if text != c.text() {
		c.area.SetValue(text)
	}
}

func (c *composer) edit(msg tea.Msg) {
	c.area, _ = c.area.Update(msg) // Its commands are for a cursor and a clipboard that it does not have.
	c.touched = time.Now()
}

func (c *composer) paste(text string) {
	// Terminals paste each line ending as Enter.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(text, "\uFFFD"))
	c.edit(tea.PasteMsg{Content: c.pastes.show(text)})
}

// take empties it, and returns the message.
func (c *composer) take() string {
	message := c.pastes.expand(c.text())
	c.remember(message)
	c.set("")
	return message
}

func (c *composer) remember(message string) {
	if n := len(c.history); strings.TrimSpace(message) != "" && (n == 0 || c.history[n-1] != message) {
		c.history = append(c.history, message)
	}
	c.back = 0
}

// move goes a row up or down, and past the first or the last to an earlier or a later message.
func (c *composer) move(key tea.KeyPressMsg, up bool) {
	switch at := c.area.LineInfo(); {
	case up && (c.area.Line() > 0 || at.RowOffset > 0), !up && (c.area.Line() < c.area.LineCount()-1 || at.RowOffset < at.Height-1):
		c.edit(key)
	case up && c.back < len(c.history):
		if c.back == 0 {
			c.aside = c.text()
		}
		c.recall(c.back + 1)
	case !up && c.back > 0:
		c.recall(c.back - 1)
	}
}

func (c *composer) recall(back int) {
	text := c.aside
	if c.back, c.touched = back, time.Now(); back > 0 {
		if text = c.history[len(c.history)-back]; len(text) > mostRecalled || !plain(strings.ReplaceAll(text, "\n", " ")) {
			text = c.pastes.show(text)
		}
	}
	c.set(text)
}

// layOut draws it behind a painted prompt, and returns where the cursor is in those rows.
func (c *composer) layOut(prompt string, width, height int) (rows []string, cursor tea.Position) {
	indent := ansi.StringWidth(prompt)
	if width = max(width-indent, 2); c.area.Width() != width || c.area.MaxHeight != height {
		c.area.MaxHeight = height
		c.area.SetWidth(width)
	}
	c.area, _ = c.area.Update(nil) // Only this scrolls it to the cursor.
	for row := range strings.SplitSeq(c.area.View(), "\n") {
		// Spaces at its end would take a row of their own when the window narrows.
		rows, prompt = append(rows, prompt+strings.TrimRight(row, " ")), strings.Repeat(" ", indent)
	}
	cursor = c.area.Cursor().Position
	cursor.X += indent
	return rows, cursor
}
