package terminal

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNeutralisedTextCannotActOnATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 👩‍💻\n\tcode": "plain é 日本 👩‍💻\n\tcode",
		"\x1b]0;title\a":         `\u001b]0;title\u0007`,
		"\u009b2J":               `\u009b2J`,
		"\x9b2J":                 "\uFFFD2J",
		"safe\rrm -rf\b":         `safe\u000drm -rf\u0008`,
		"one\r\ntwo\r":           "one\ntwo",
		"a\u202eb":               `a\u202eb`,
	} {
		assert.Equal(t, want, Neutralise(text))
	}
	assert.Equal(t, "one two three", Line("one\r\ntwo\tthree"))
}

func TestNeutralisedJSONMeansTheSame(t *testing.T) {
	var got string
	require.NoError(t, json.Unmarshal([]byte(Neutralise("\"\u009b\x7f\u202e\"")), &got))
	assert.Equal(t, "\u009b\x7f\u202e", got)
}

func TestAShellReadsACommandBack(t *testing.T) {
	words := []string{"a=b", "two words", "it's", "$HOME", "`id`", "*", "", "~", "é;"}
	out, err := exec.Command("sh", "-c", Command(append([]string{"printf", "%s|"}, words...)...)).Output()
	require.NoError(t, err)
	assert.Equal(t, strings.Join(words, "|")+"|", string(out))
}

func TestConsoleKeepsOrderAndLeavesPipedOutputExact(t *testing.T) {
	var both strings.Builder
	console := NewConsole(&both, &both)
	console.Out.Print("1\x1b")
	console.Err.Print("2\x1b")
	console.Out.Print("3")
	require.NoError(t, console.Flush())
	assert.Equal(t, "1\x1b2\\u001b3", both.String())
}
