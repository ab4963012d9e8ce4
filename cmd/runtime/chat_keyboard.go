package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// mostAhead is how many lines can be typed ahead and still be told from an answer.
const mostAhead = 1024

var errLineDropped = errors.New("the line was dropped")

// keyboard gives the user's lines to a chat that is not drawn.
type keyboard struct {
	// editor is nil on a dumb terminal, which edits each line itself.
	editor     *chat.Editor
	lines      chan string
	interrupts <-chan os.Signal
	// ahead were typed before a dialog was shown, and so are no answer to it.
	ahead     []string
	overtaken overtaken
}

func newKeyboard(ctx context.Context, options chat.Options, interrupts chan os.Signal) (k *keyboard, err error) {
	k = &keyboard{lines: make(chan string, mostAhead), interrupts: interrupts}
	if !terminal.Dumb() {
		k.editor, err = chat.Edit(ctx, options, k.lines, func() {
			select {
			case interrupts <- os.Interrupt:
			default:
			}
		})
		return k, err
	}
	go func() {
		defer close(k.lines)
		for scanner := bufio.NewScanner(options.Keys); scanner.Scan(); {
			k.lines <- validText(scanner.Text())
		}
	}()
	return k, nil
}

func (k *keyboard) close() {
	if k.editor != nil {
		k.editor.Close()
	}
}

func (k *keyboard) read(ctx context.Context) (line string, _ error) {
	if len(k.ahead) > 0 {
		line, k.ahead = k.ahead[0], k.ahead[1:]
		return line, nil
	}
	if k.editor != nil && len(k.lines) == 0 {
		k.editor.Message()
		defer k.editor.Hide()
	}
	select {
	case line, ok := <-k.lines:
		if !ok {
			return "", io.EOF
		}
		return line, nil
	case <-k.interrupts:
		return "", errLineDropped
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// ask shows a prompt, and gives the lines that are typed from then on.
func (k *keyboard) ask(console *terminal.Console, prompt string) <-chan string {
	k.setAside(console)
	if k.editor != nil {
		prompt += "\n"
		defer k.editor.Answer()
	}
	console.Err.Print(prompt)
	_ = console.Flush()
	return k.lines
}

// release ends an ask.
func (k *keyboard) release() {
	if k.editor != nil {
		k.editor.Hide()
	}
}

func (k *keyboard) setAside(console *terminal.Console) {
	for len(k.lines) > 0 {
		if line := <-k.lines; !k.holds(console, line) {
			k.ahead = append(k.ahead, line)
		}
	}
}

// holds reports whether a line that is new from the terminal is held back as a late answer, and tells the user if so.
func (k *keyboard) holds(console *terminal.Console, line string) bool {
	why := k.overtaken.holdsMessage(line)
	if why != "" {
		console.Say(terminal.Faint, "["+why+"]")
	}
	return why != ""
}
