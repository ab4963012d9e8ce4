package chat

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
)

const (
	ctrlC      = "\x03"
	enter      = "\r"
	altEnter   = "\x1b\r"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"
	left       = "\x02"
	right      = "\x06"
	backspace  = "\x7f"
	deleteKey  = "\x1b[3~"
	ctrlD      = "\x04"
)

// spellings maps what terminals send for a key to the one form that the line editor knows.
var spellings = map[string]string{
	"\n": enter, "\x08": backspace, "\x1b\x7f": "\x17",
	"\x1b[D": left, "\x1bOD": left, "\x1b[C": right, "\x1bOC": right, "\x1bOA": "\x1b[A", "\x1bOB": "\x1b[B",
	"\x1bOH": "\x01", "\x1b[1~": "\x01", "\x1b[7~": "\x01", "\x1bOF": "\x05", "\x1b[4~": "\x05", "\x1b[8~": "\x05",
	"\x1bb": "\x1b[1;3D", "\x1b[1;5D": "\x1b[1;3D", "\x1bf": "\x1b[1;3C", "\x1b[1;5C": "\x1b[1;3C",
}

// key is one press, or one whole paste.
type key struct {
	text   string
	pasted bool
}

// keyboard reads a terminal all the time, so that Ctrl-C is seen during a turn, and keeps the other keys for later.
type keyboard struct {
	mu    sync.Mutex
	queue []key
	err   error
	// interrupted, if it is set, gets Ctrl-C in place of the queue.
	interrupted func()
	arrived     chan struct{}
}

func (k *keyboard) listen(terminal io.Reader) {
	for source, previous := bufio.NewReader(terminal), ""; ; {
		text, err := readKey(source)
		switch {
		case err != nil:
			k.change(func() { k.err = io.EOF })
			return
		case text == pasteStart:
			k.press(key{text: readPaste(source), pasted: true})
		case text == "\n" && previous == "\r":
		case spellings[text] != "":
			k.press(key{text: spellings[text]})
		default:
			k.press(key{text: text})
		}
		previous = text
	}
}

func readKey(source *bufio.Reader) (string, error) {
	r, _, err := source.ReadRune()
	if err != nil || r != '\x1b' {
		return string(r), err
	}
	// A terminal sends a key's bytes together, so what comes later is another key.
	if source.Buffered() == 0 {
		return "", nil
	}
	if r, _, err = source.ReadRune(); err != nil {
		return "", err
	}
	sequence := "\x1b" + string(r)
	if r != '[' && r != 'O' {
		if sequence == altEnter || spellings[sequence] != "" {
			return sequence, nil
		}
		// Escape was pressed alone, and means nothing.
		return "", source.UnreadRune()
	}
	for {
		b, err := source.ReadByte()
		if err != nil || b < ' ' || b > '~' || len(sequence) > 32 {
			_ = source.UnreadByte()
			return "", err
		}
		if sequence += string(b); b >= '@' {
			return sequence, nil
		}
	}
}

func readPaste(source *bufio.Reader) string {
	var text strings.Builder
	for !strings.HasSuffix(text.String(), pasteEnd) {
		part, err := source.ReadString('~')
		if text.WriteString(part); err != nil {
			break
		}
	}
	// Terminals paste each line ending as Enter.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.ToValidUTF8(strings.TrimSuffix(text.String(), pasteEnd), "\uFFFD"))
}

func (k *keyboard) press(pressed key) {
	k.change(func() {
		switch {
		case pressed.text == "":
		case pressed == key{text: ctrlC} && k.interrupted != nil:
			k.queue = nil
			k.interrupted()
		default:
			k.queue = append(k.queue, pressed)
		}
	})
}

func (k *keyboard) change(do func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	do()
	select {
	case k.arrived <- struct{}{}:
	default:
	}
}

func (k *keyboard) onInterrupt(interrupted func()) {
	k.change(func() {
		k.interrupted = interrupted
		if at := slices.Index(k.queue, key{text: ctrlC}); at >= 0 && interrupted != nil {
			k.queue = k.queue[at+1:]
			interrupted()
		}
	})
}

// setAside hides what was typed so far, until the function that it returns is called.
func (k *keyboard) setAside() (restore func()) {
	var aside []key
	k.change(func() { aside, k.queue = k.queue, nil })
	return func() { k.change(func() { k.queue = append(aside, k.queue...) }) }
}

func (k *keyboard) next(ctx context.Context) (key, error) {
	for ctx.Err() == nil {
		k.mu.Lock()
		queue, err := k.queue, k.err
		k.queue = queue[min(1, len(queue)):]
		k.mu.Unlock()
		switch {
		case len(queue) > 0:
			return queue[0], nil
		case err != nil:
			return key{}, err
		}
		select {
		case <-k.arrived:
		case <-ctx.Done():
		}
	}
	return key{}, ctx.Err()
}
