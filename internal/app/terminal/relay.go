package terminal

import "bytes"

// NewRelay returns a console for a program that draws the terminal itself. It hands on whole lines, with the style that suits them.
func NewRelay(say func(Style, string)) *Console {
	c := NewConsole(&wholeLines{say: say}, &wholeLines{say: say, style: Faint})
	c.relay = say
	return c
}

type wholeLines struct {
	say   func(Style, string)
	style Style
	begun []byte
}

func (w *wholeLines) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		w.say(w.style, string(append(w.begun, p[:end]...)))
		w.begun = nil
	}
	w.begun = append(w.begun, p[end:]...)
	return len(p), nil
}
