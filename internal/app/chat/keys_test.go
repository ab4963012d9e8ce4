package chat

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// typist gives a model the keys that Bubble Tea reads from bytes, until it has left.
type typist struct{ *model }

func (t typist) View() tea.View { return tea.View{} }

func (t typist) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		if t.press(msg); t.leaving {
			return t, tea.Quit
		}
	case tea.PasteMsg:
		t.draft.paste(msg.Content)
	}
	return t, nil
}

func TestTheMessageIsWhatWasTyped(t *testing.T) {
	const up, down = "\x1b[A", "\x1b[B"
	paste := func(text string) string { return "\x1b[200~" + text + "\x1b[201~" }
	long := strings.Repeat("0123456789", 1000)
	for name, c := range map[string]struct {
		keys string
		want []string
	}{
		"each kind of Enter":     {"a\rb\nc\r\nd\r", []string{"a", "b", "c", "d"}},
		"editing":                {"helo\x1b[Dl\x1b[1~> \x05!x\x7f\r", []string{"> hello!"}},
		"Ctrl-W, K and U":        {"one two\x17three\x1b[D\x0b\rno\x15yes\r", []string{"one thre", "yes"}},
		"wide characters":        {"世界😀x\x1b[D\x1b[D\x7f\x01\x1b[Ca\x1b[3~\r", []string{"世ax"}},
		"Ctrl-C drops the line":  {"no\x03yes\r", []string{"yes"}},
		"Ctrl-D deletes":         {"ab\x01\x04\r", []string{"b"}},
		"Alt-Enter":              {"one\x1b\rtwo\r" + up + "\r", []string{"one\ntwo", "one\ntwo"}},
		"up within a message":    {"old\ra\x1b\rb" + up + "!\r", []string{"old", "a!\nb"}},
		"history":                {"a\rb\rb\r\r" + up + up + "!\rdraft" + up + down + "\r", []string{"a", "b", "b", "a!", "draft"}},
		"a paste is one message": {"see " + paste("a\r\n\tb\r/reset\x03~") + " ok\r", []string{"see a\n\tb\n/reset\x03~ ok"}},
		"a paste can be edited":  {paste("abc") + "\x7f\r", []string{"ab"}},
		"a long paste":           {paste(long) + "\r" + up + "\r", []string{long, long}},
		"Tab":                    {"/s\t\r/r\t\ts\t\r", []string{"/show ", "/reset "}},
	} {
		m := testModel(t)
		m.words.commands = map[string]string{"reset": "", "reload-skills": "", "s\x1b[2J": "", "show": ""}
		_, err := tea.NewProgram(typist{m}, tea.WithInput(strings.NewReader(c.keys+"\x04")), tea.WithoutRenderer(), tea.WithoutSignalHandler(),
			tea.WithOutput(new(strings.Builder))).Run()
		require.NoError(t, err)
		var got []string
		for _, line := range m.outbox.waiting {
			got = append(got, line.text)
		}
		assert.Equal(t, c.want, got, name)
	}
}
