package chat

import (
	"context"
	"io"
	"os"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// editorRows is the most rows that an Editor's field takes.
const editorRows = 10

// Editor reads the user's lines for a chat that is not drawn. It draws only a field, and only while one
// is open, so that others can write to the terminal between. Any goroutine may call its methods.
type Editor struct {
	screen    *os.File
	restore   func()
	interrupt func()
	lines     chan<- string

	mu            sync.Mutex
	draft, answer *composer
	words         completer
	// open is the field on the screen, or nil, and row is the cursor's in it.
	open *composer
	row  int
	// ahead was typed with no field open. It waits for the next message, and answers nothing.
	ahead []uv.Event
	ended bool
}

// Edit has the terminal until [Editor.Close]. Each field that is opened gives lines one at most, and Ctrl-D closes lines.
// Ctrl-C calls interrupt. Neither may block. Take and Interrupts are not used.
func Edit(ctx context.Context, options Options, lines chan<- string, interrupt func()) (*Editor, error) {
	m := newModel(ctx, options)
	if err := m.recall(); err != nil {
		return nil, err
	}
	restore, err := rawKeys(options.Keys)
	if err != nil {
		return nil, err
	}
	e := &Editor{screen: options.Screen, restore: restore, interrupt: interrupt, lines: lines, draft: m.draft, answer: m.dialog.field, words: m.words}
	e.write(ansi.SetModeBracketedPaste)
	events := make(chan uv.Event)
	go func() {
		defer close(events)
		_ = uv.NewTerminalReader(options.Keys, os.Getenv("TERM")).StreamEvents(context.WithoutCancel(ctx), events)
	}()
	go e.listen(events)
	return e, nil
}

// Close gives the terminal back as it was.
func (e *Editor) Close() {
	e.Hide()
	e.write(ansi.ResetModeBracketedPaste)
	e.restore()
}

// Message opens the field for a message, at the start of a row.
func (e *Editor) Message() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.open = e.draft; e.open != nil && len(e.ahead) > 0; e.ahead = e.ahead[1:] {
		e.apply(e.ahead[0])
	}
	e.paint()
}

// Answer opens an empty field for an answer, at the start of a row.
func (e *Editor) Answer() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answer.set("")
	e.open = e.answer
	e.paint()
}

// Hide takes any field off the screen. A message that was begun comes back with the next.
func (e *Editor) Hide() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.open != nil {
		e.write(e.erase())
		e.open, e.row = nil, 0
	}
}

func (e *Editor) listen(events <-chan uv.Event) {
	for event := range events {
		e.mu.Lock()
		switch key, _ := event.(uv.KeyPressEvent); {
		case key.Keystroke() == "ctrl+c":
			if e.ahead = nil; e.open != nil {
				e.submit()
			}
			e.interrupt()
		case e.open == nil:
			e.ahead = append(e.ahead, event)
		default:
			e.apply(event)
			e.paint()
		}
		e.mu.Unlock()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.end()
}

func (e *Editor) apply(event uv.Event) {
	switch event := event.(type) {
	case uv.PasteEvent:
		e.open.paste(event.Content)
	case uv.KeyPressEvent:
		e.press(tea.KeyPressMsg(event))
	}
}

func (e *Editor) press(key tea.KeyPressMsg) {
	switch field, name := e.open, key.Keystroke(); name {
	case "enter", "ctrl+j", "ctrl+m":
		if line := e.submit(); !e.ended {
			e.lines <- line
		}
	case "up", "ctrl+p", "down", "ctrl+n":
		if field == e.draft {
			field.move(key, name == "up" || name == "ctrl+p")
		}
	case "tab":
		field.set(e.words.complete(field.text()))
	case "ctrl+l":
		e.write(ansi.EraseEntireScreen + ansi.CursorHomePosition)
		e.row = 0
	default:
		if name == "ctrl+d" && field.empty() {
			e.submit()
			e.end()
		} else {
			field.edit(key)
		}
	}
}

// submit closes the field, leaves all its text on the screen, and returns that.
func (e *Editor) submit() string {
	field := e.open
	e.write(e.erase() + "> " + strings.ReplaceAll(terminal.Neutralise(field.text()), "\n", "\r\n  ") + "\r\n")
	e.open, e.row = nil, 0
	return field.take()
}

func (e *Editor) end() {
	if !e.ended {
		e.ended = true
		close(e.lines)
	}
}

func (e *Editor) paint() {
	if e.open == nil {
		return
	}
	rows, cursor := e.open.layOut("> ", max(terminal.Width(e.screen)-1, 4), editorRows)
	e.write(e.erase() + strings.Join(rows, "\r\n") + upBy(len(rows)-1-cursor.Y) + ansi.CursorHorizontalAbsolute(cursor.X+1))
	e.row = cursor.Y
}

func (e *Editor) erase() string { return upBy(e.row) + "\r" + ansi.EraseScreenBelow }

func (e *Editor) write(text string) { _, _ = io.WriteString(e.screen, text) }

// upBy is needed as a terminal takes zero rows for one.
func upBy(rows int) string {
	if rows <= 0 {
		return ""
	}
	return ansi.CursorUp(rows)
}
