package draw

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

const sample = `# Title

Some **bold**, ~~old~~ and Vec<T> text,
with [a link](https://example.com/a) and 世界.

1. first
2. second
   - inner

- loose

- list

~~~go
func f() {

	return
}
~~~

| name | size |
|---|--:|
| a rather long cell of text | 12 |

> quoted

End.`

func lines(rows []string) string { return strings.Join(rows, "\n") }

func TestMarkdownIsDrawnAndLosesNoText(t *testing.T) {
	assert.Equal(t, `Title

Some bold, old and Vec<T>
text,
with a link
(https://example.com/a) and
世界.

1. first
2. second
   • inner

• loose

• list

  func f() {

      return
  }

name                    size
──────────────────────  ────
a rather long cell of     12
text

│ quoted

End.`, lines(Pen{Width: 28, Plain: true}.Markdown(sample)))
}

func TestAReplyLooksTheSameHoweverItIsCut(t *testing.T) {
	p, random := Pen{Width: 40}, rand.New(rand.NewPCG(1, 2))
	whole := Reply{text: sample}
	want := whole.End(p)
	for range 20 {
		var reply Reply
		var rows []string
		for rest := sample; rest != ""; {
			n := min(1+random.IntN(30), len(rest))
			reply.Add(rest[:n])
			rows, rest = append(rows, reply.Settle(p)...), rest[n:]
		}
		last := reply.End(p)
		require.Equal(t, lines(want), lines(append(rows, last...)))
		require.Less(t, len(last), 5, "the rest was settled as it came")
	}
}

func TestAnEndlessParagraphIsGivenUpAsItComes(t *testing.T) {
	for _, piece := range []string{"word ", "界"} {
		var reply Reply
		var rows []string
		for range 8 {
			reply.Add(strings.Repeat(piece, 1000))
			rows = append(rows, reply.Settle(Pen{Width: 80})...)
			require.LessOrEqual(t, len(reply.text), mostUnsettled)
		}
		assert.Equal(t, 8000, strings.Count(lines(append(rows, reply.End(Pen{Width: 80})...)), strings.TrimSpace(piece)))
	}
}

func TestNoTextActsOnTheTerminalOrRunsOver(t *testing.T) {
	pieces := []string{
		"\x1b[2J", "\x1b]8;;x\a", "\u009b", "\r", "&#27;", "&#x202e;", "\xff", "\n", "\n\n", " ", "\t", "世界", "long-hyphenated-word", "`", "```", "```diff\n",
		"**", "> ", "- ", "1. ", "# ", "|a|b|\n|-|-|\n", "|", "[", "](", ")", "]: ", "<b>", "<div>", "<http://x", ">",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		chosen := make([]string, random.IntN(25))
		for i := range chosen {
			chosen[i] = pieces[random.IntN(len(pieces))]
		}
		text := strings.Join(chosen, "")
		p, valid := Pen{Width: 20 + random.IntN(30), Plain: true}, strings.ToValidUTF8(text, "")
		call := &messages.ToolCall{
			Title: valid, Command: valid[:len(valid)*random.IntN(2)], Output: valid, Reason: valid, Plan: valid, Paths: []string{valid},
			Diffs: []*messages.Diff{{Path: valid, NewText: valid}},
		}
		reply := Reply{text: text}
		for _, rows := range [][]string{reply.Settle(p), reply.End(p), p.Request(call), p.Call("●", call, valid, Room{2, 2, 2}), p.Patch(text)} {
			for _, row := range rows {
				require.False(t, strings.ContainsFunc(row, func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }), "%q", text)
				require.LessOrEqual(t, ansi.StringWidth(row), p.Width, "%q in %q", row, text)
			}
		}
	}
}

func TestARequestLeavesNothingOut(t *testing.T) {
	call := Within("/src", &messages.ToolCall{
		Title: "ls", Command: "ls &&\nrm -rf build", Directory: "/tmp", Reason: "to tidy", Paths: []string{"/src/a.go", "/etc/b"},
		Diffs: []*messages.Diff{{Path: "/src/a.go", OldText: strings.Repeat("same\n", 500) + "old\n", NewText: strings.Repeat("same\n", 500) + "new\n"}},
	})
	assert.Equal(t, `$ ls &&
  rm -rf build
in: /tmp
paths: a.go
       /etc/b
reason: to tidy
a.go
⋮ 498 unchanged lines
  same
  same
- old
+ new`, lines(Pen{Width: 40, Plain: true}.Request(call)))

	titled := &messages.ToolCall{Kind: "execute", Title: strings.Repeat("ls; ", 100) + "\nrm -rf build", Paths: []string{"/src"}}
	assert.Contains(t, lines(Pen{Width: 40, Plain: true}.Request(titled)), "rm -rf build")
}

func TestAPlanShowsTheTitlesOfItsLinks(t *testing.T) {
	plan := &messages.ToolCall{Title: "Plan", Plan: "[a](b 'then push') ![c](d 'then tag')\n\n[e]: f 'then delete'"}
	assert.Equal(t, "Plan\n\na (b \"then push\") c (d \"then tag\")\n\n[e]: f \"then delete\"", lines(Pen{Width: 60, Plain: true}.Request(plan)))
}
