// Package chat reads a person's side of a conversation from a terminal.
//
// The editing is golang.org/x/term's, which costs nothing at start-up and asks the terminal nothing.
// This package adds what a chat needs: Ctrl-C during a turn, pastes of any size, and wide characters.
package chat

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// ErrInterrupted means that Ctrl-C dropped the line.
var ErrInterrupted = errors.New("the line was dropped")

// Editor holds a terminal in raw mode until it is closed. One line is read at a time.
type Editor struct {
	// Words, if it is set, gives what Tab can complete the first word of a line to.
	Words func() []string

	keys    *keyboard
	screen  io.Writer
	history history
	pastes  pastes
	restore func()
	// shown and draft are the whole lines and the last line of a message whose Read was cancelled.
	shown []string
	draft string
}

// Open takes over the terminal.
func Open(keys *os.File, screen io.Writer) (*Editor, error) {
	saved, err := term.MakeRaw(int(keys.Fd()))
	if err != nil {
		return nil, err
	}
	e := newEditor(keys, screen)
	e.write("\x1b[?2004h") // The terminal now marks where a paste begins and ends.
	e.restore = func() {
		e.write("\x1b[?2004l")
		_ = term.Restore(int(keys.Fd()), saved)
	}
	return e, nil
}

func newEditor(keys io.Reader, screen io.Writer) *Editor {
	e := &Editor{keys: &keyboard{arrived: make(chan struct{}, 1)}, screen: screen}
	go e.keys.listen(keys)
	return e
}

func (e *Editor) write(sequence string) {
	if !terminal.Dumb() {
		_, _ = io.WriteString(e.screen, sequence)
	}
}

// Close gives the terminal back as it was. Any goroutine may call it.
func (e *Editor) Close() { e.restore() }

// Remember adds a message to those that the up arrow brings back.
func (e *Editor) Remember(message string) {
	if strings.TrimSpace(message) != "" {
		e.history.add(e.pastes.show(message))
	}
}

// OnInterrupt makes Ctrl-C call a function that does not block, and drop what was typed ahead. Nil undoes that.
func (e *Editor) OnInterrupt(interrupted func()) { e.keys.onInterrupt(interrupted) }

// Interrupt acts as Ctrl-C. Any goroutine may call it.
func (e *Editor) Interrupt() { e.keys.press(key{text: ctrlC}) }

// Read returns the next message. Alt-Enter gives it another line, and Ctrl-D gives [io.EOF].
// If the context ends, the line is taken off the screen, and the next Read goes on with it.
func (e *Editor) Read(ctx context.Context, prompt string) (string, error) {
	shown, draft := e.shown, e.draft
	e.shown, e.draft = nil, ""
	for more := true; more; draft = "" {
		if len(shown) > 0 {
			prompt = "  "
		}
		l := e.newLine(ctx, prompt, &e.history)
		l.pending = utf8.AppendRune([]byte(draft), probe)
		text, err := l.read()
		if errors.Is(err, context.Canceled) {
			e.shown, e.draft = shown, l.wiped
			_, _ = io.WriteString(e.screen, "\r  \r")
		}
		if err != nil {
			return "", err
		}
		shown, more = append(shown, text), l.more
	}
	message := e.pastes.expand(strings.Join(shown, "\n"))
	if len(shown) == 1 && strings.TrimSpace(message) != "" {
		e.history.add(shown[0])
	} else {
		e.Remember(message)
	}
	return message, nil
}

// Answer shows a question, and gives the line that is typed next, unless the function that
// it returns is called first. What was typed ahead is not taken as the answer, and is kept for the next message.
func (e *Editor) Answer(ctx context.Context, show func()) (answer <-chan string, end func()) {
	ctx, cancel := context.WithCancel(ctx)
	restore := e.keys.setAside()
	show()
	lines, ended := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(ended)
		text, err := e.newLine(ctx, "", &history{}).read()
		if errors.Is(err, io.EOF) {
			close(lines)
		} else if err == nil {
			lines <- e.pastes.expand(text)
		}
	}()
	return lines, func() {
		cancel()
		<-ended
		restore()
	}
}

// history is a [term.History] that the editor fills itself, with whole messages.
type history []string

func (h *history) Add(string)      {}
func (h *history) Len() int        { return len(*h) }
func (h *history) At(i int) string { return (*h)[len(*h)-1-i] }

func (h *history) add(shown string) {
	if h.Len() == 0 || h.At(0) != shown {
		*h = append(*h, shown)
	}
}
