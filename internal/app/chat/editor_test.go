package chat

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func paste(text string) string { return pasteStart + text + pasteEnd }

// sent returns the messages that the keys make, and what was shown.
func sent(t *testing.T, keys string) (messages []string, screen string) {
	var shown strings.Builder
	e := newEditor(strings.NewReader(keys), &shown)
	e.Words = func() []string { return []string{"/reset", "/reload-skills", "/\x1b[2J", "/show"} }
	for {
		message, err := e.Read(t.Context(), "> ")
		if errors.Is(err, io.EOF) {
			return messages, shown.String()
		}
		if err != nil {
			require.ErrorIs(t, err, ErrInterrupted)
			continue
		}
		messages = append(messages, message)
	}
}

func TestTheMessageIsWhatWasTyped(t *testing.T) {
	const up = "\x1b[A"
	long := strings.Repeat("0123456789", 1000)
	for name, c := range map[string]struct {
		keys string
		want []string
	}{
		"each kind of Enter":     {"a\rb\nc\r\nd\r", []string{"a", "b", "c", "d"}},
		"editing":                {"helo\x1b[Dl\x1b[1~> \x05!x\x7f\r", []string{"> hello!"}},
		"wide characters":        {"世界😀x\x1b[D\x1b[D\x7f\x01\x1b[Ca\x1b[3~\r", []string{"世ax"}},
		"Ctrl-C drops the line":  {"no\x03yes\r", []string{"yes"}},
		"Ctrl-D leaves":          {"ab\x01\x04\r\x04never\r", []string{"b"}},
		"Escape alone":           {"\x1bhi\x1b[15~\xff\r", []string{"hi"}},
		"Alt-Enter":              {"one\x1b\rtwo\r" + up + "\r", []string{"one\ntwo", "one\ntwo"}},
		"history":                {"a\rb\rb\r\r" + up + up + "!\r", []string{"a", "b", "b", "", "a!"}},
		"a paste is one message": {"see " + paste("a\r\n\tb\r/reset\x03~") + " ok\r", []string{"see a\n\tb\n/reset\x03~ ok"}},
		"a paste can be edited":  {paste("abc") + "\x7f\r", []string{"ab"}},
		"a long paste":           {paste(long) + "\r" + up + "\r", []string{long, long}},
		"a long line":            {long + "\r", []string{long}},
		"Tab":                    {"/s\t\r/r\t\ts\t\r", []string{"/show ", "/reset "}},
	} {
		got, _ := sent(t, c.keys)
		assert.Equal(t, c.want, got, name)
	}
}

func TestEscapeAloneDoesNotEatTheNextKey(t *testing.T) {
	e := newEditor(io.MultiReader(strings.NewReader("\x1b"), strings.NewReader("fix it\r")), io.Discard)

	message, err := e.Read(t.Context(), "> ")

	require.NoError(t, err)
	require.Equal(t, "fix it", message)
}

func TestPastedAndOfferedTextCannotActOnTheTerminal(t *testing.T) {
	_, screen := sent(t, paste("\x1b]0;title\a")+paste("\u009b2J")+"\r/\t\r")
	assert.NotRegexp(t, "\x1b]|\a|\u009b|2J", screen)
	assert.Contains(t, screen, "/reload-skills  /reset  /show")
}

func TestWhatWasTypedAheadAnswersNothing(t *testing.T) {
	keys, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	e := newEditor(keys, io.Discard)
	press := func(text string) {
		_, _ = io.WriteString(keyboard, text)
		_, _ = io.WriteString(keyboard, "\x1b[15~") // Once this is read, the keys before it are in the queue.
	}
	press("yes\r")

	answer, end := e.Answer(t.Context(), func() {})
	press("no\r")
	assert.Equal(t, "no", <-answer)
	end()

	message, err := e.Read(t.Context(), "> ")
	require.NoError(t, err)
	assert.Equal(t, "yes", message)
}

func TestQuotesKeepAWordTogether(t *testing.T) {
	words, err := Split(` --option "a b"='c "d"'  '' C:\dir `)
	require.NoError(t, err)
	assert.Equal(t, []string{"--option", `a b=c "d"`, "", `C:\dir`}, words)
	_, err = Split(`it's`)
	require.Error(t, err)
}
