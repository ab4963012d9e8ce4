package chat

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

const (
	// probe follows every key. The library ignores it, after showing its callback the line and the cursor.
	probe = '\x1f'
	// longest is a little under the length at which the library would drop keys.
	longest = 3500
)

// line feeds the library one key at a time, and so knows the state that each key meets.
type line struct {
	*Editor
	ctx     context.Context
	library *term.Terminal
	pending []byte
	// before and after are the text on each side of the cursor.
	before, after string
	// wiped is the text that was taken off the screen when the context ended.
	wiped string
	// more says that Alt-Enter ended it, and dropped that Ctrl-C did.
	more, dropped bool
}

func (e *Editor) newLine(ctx context.Context, prompt string, earlier *history) *line {
	l := &line{Editor: e, ctx: ctx}
	l.library = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{readerFunc(l.feed), e.screen}, prompt)
	l.library.History, l.library.AutoCompleteCallback = earlier, l.observe
	return l
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (l *line) read() (string, error) {
	l.resize()
	text, err := l.library.ReadLine()
	if l.dropped {
		return "", ErrInterrupted
	}
	return text, err
}

func (l *line) resize() { _ = l.library.SetSize(terminal.Width(l.screen), 0) }

func (l *line) feed(p []byte) (int, error) {
	if len(l.pending) == 0 {
		pressed, err := l.keys.next(l.ctx)
		if errors.Is(err, context.Canceled) && l.wiped == "" && l.before+l.after != "" {
			l.wiped = l.before + l.after
			return copy(p, "\x05\x15"), nil // Ctrl-E, Ctrl-U
		} else if err != nil {
			return 0, err
		}
		l.resize()
		l.pending = utf8.AppendRune([]byte(l.translate(pressed)), probe)
	}
	n := copy(p, l.pending)
	l.pending = l.pending[n:]
	return n, nil
}

func (l *line) translate(pressed key) string {
	_, size := utf8.DecodeRuneInString(l.after)
	switch text := pressed.text; {
	case pressed.pasted:
		return l.pastes.show(text)
	case text == ctrlC:
		l.dropped = true
		return "\x05^C" + enter
	case text == altEnter:
		l.more = true
		return enter
	case text == "\uFFFD", text == "\x14": // The library stalls at U+FFFD, and Ctrl-T would part a character from its filler.
		return ""
	case (text == left || text == backspace) && strings.HasSuffix(l.before, filler),
		(text == right || text == deleteKey || text == ctrlD) && strings.HasPrefix(l.after[size:], filler):
		return text + text
	default:
		return pad(text)
	}
}

func (l *line) observe(text string, cursor int, pressed rune) (string, int, bool) {
	before, after := text[:cursor], text[cursor:]
	switch {
	case pressed == '\t' && l.Words != nil && !strings.Contains(before, " "):
		before = l.complete(before)
	case pressed == probe && utf8.RuneCountInString(text) > longest:
		before, after = l.pastes.label(l.pastes.expand(before)), l.pastes.show(l.pastes.expand(after))
	}
	l.before, l.after = before, after
	return before + after, len(before), before+after != text
}

// complete extends a word as far as its candidates agree, and lists them if that is no further.
func (l *line) complete(word string) string {
	matches := slices.DeleteFunc(l.Words(), func(w string) bool { return !strings.HasPrefix(w, word) || !plain(w) })
	slices.Sort(matches)
	switch matches = slices.Compact(matches); len(matches) {
	case 0:
		return word
	case 1:
		return pad(matches[0]) + " "
	}
	common := matches[0]
	for !strings.HasPrefix(matches[len(matches)-1], common) || !utf8.ValidString(common) {
		common = common[:len(common)-1]
	}
	if common == word {
		_, _ = l.library.Write([]byte(strings.Join(matches, "  ") + "\n"))
	}
	return pad(common)
}
