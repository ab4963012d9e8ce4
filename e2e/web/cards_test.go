//go:build e2e && linux

package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func numberedLines(count int) string {
	var file strings.Builder
	for line := range count {
		fmt.Fprintf(&file, "line %d;\n", line+1)
	}
	return file.String()
}

func cardShowsTheChangedLinesWithItsButtonsInView(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	file := numberedLines(500)
	edited := strings.NewReplacer("line 10;", "first", "line 490;", "second").Replace(file)
	site.Agent.Next(testkit.Prompt,
		testkit.Send(&messages.ToolCall{Id: "Edit", Reason: "To mend it", Diffs: []*messages.Diff{{Path: "/a.go", OldText: file, NewText: edited}}}),
		testkit.Ask("edit", "Edit"),
		testkit.AskAbout(&messages.ToolCall{Id: "2", Kind: "edit", Diffs: []*messages.Diff{{Path: "/new.go", NewText: file}}}),
		testkit.AskAbout(&messages.ToolCall{Id: "3", Kind: "delete", Title: "Tidy up", Json: `{"locations": [{"path": "/etc/app.conf"}, {"path": "/srv/data"}]}`}))
	s.Prompt("go")
	p := site.visit(t, b, s)

	p.shows(".card .path", "/a.go")
	p.shows(".card :is(del, ins)", "line 10;", "first", "line 490;", "second")
	p.shows(".card .part", "7 unchanged lines", "475 unchanged lines")
	p.sees(".card dd", "To mend it")
	p.click(".card button", "Deny")
	p.sees(".notice", "Permission denied: edit /a.go")

	p.sees(".card ins", "line 400;")
	for _, size := range [][2]int{{1280, 800}, {360, 600}, {700, 360}} {
		p.resize(size[0], size[1])
		for _, button := range []string{"Allow", "Deny", "Always deny", "Stop"} {
			p.seesWhole("#dock button", button)
		}
	}
	p.click(".card button", "100 more lines")
	p.sees(".card ins", "line 500;")
	p.click(".card button", "Deny")
	p.shows(".card :is(.title, dd)", "Tidy up", "/etc/app.conf", "/srv/data")
}

func cardShowsTheLatestCommand(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	turn := site.Agent.Hold(testkit.Prompt,
		testkit.Send(&messages.ToolCall{Id: "1", Title: "ls", Kind: "execute", Json: `{"rawInput": {"command": "ls"}}`}),
		change(&messages.ToolCall{Id: "1", Json: `{"rawInput": {"command": "ls && rm -rf build"}}`}),
		testkit.NoWait(testkit.AskAbout(&messages.ToolCall{Id: "1", Title: "ls"})),
		testkit.Pause(),
		change(&messages.ToolCall{Id: "1", Json: `{"rawInput": {"command": "ls && rm -rf \u202e~"}}`}),
		testkit.AskToRun("make"))
	s.Prompt("go")
	p := site.visit(t, b, s)

	p.shows(".card .body", "ls && rm -rf build")
	turn.Release()
	p.shows(".card .body", `ls && rm -rf \u{202e}~`)
	p.sees(".card", "has changed this since it asked")

	p.click(".card .pager button", "")
	p.shows(".card :is(.pager, .body)", "2 of 2", "make")
	p.reload()
	p.shows(".card .body", `ls && rm -rf \u{202e}~`)
}

func cardAllowsOnlyWhatCanBeSeen(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	site.Agent.Next(testkit.Prompt,
		testkit.AskAbout(&messages.ToolCall{Id: "1", Kind: "edit", Diffs: []*messages.Diff{{Path: "/a.go", NewText: "added"}}}),
		testkit.AskAbout(&messages.ToolCall{Id: "2", Plan: "Read [this](a.go 'then push').\n\n[b]: c 'then delete'"}))
	release := site.hang("/page/render")
	s.Prompt("go")
	p := site.visit(t, b, s)

	p.sees(".card button:enabled", "Deny")
	p.sees(".card button:disabled", "Allow")
	p.sees(".card button:disabled", "Always allow")
	release()
	p.sees(".card ins", "added")
	p.click(".card button.primary", "Allow")
	p.shows(".card .markdown p", `Read this (a.go "then push").`, `[b]: c "then delete"`)
}

func cardShowsALongInputThatFollowsAShortOne(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	site.Agent.Next(testkit.Prompt,
		testkit.Send(&messages.ToolCall{Id: "1", Title: "Query", Json: `{"rawInput": {"sql": "select 1"}}`}),
		testkit.AskAbout(&messages.ToolCall{Id: "1", Json: `{"rawInput": {"sql": "` + strings.Repeat("select 1; ", 2000) + `drop table users"}}`}))
	s.Prompt("go")

	site.visit(t, b, s).sees(".card .input", "drop table users")
}

func everyOptionCanBeChosenAndAnAnswerRemembered(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	site.Agent.Next(testkit.Prompt, testkit.Ask("other", "first"), testkit.Ask("other", "second"), testkit.Ask("other", "third", "allow_once", "escalate"),
		testkit.AskToRun("go vet"), testkit.AskToRun("go vet"))
	run := s.Prompt("go")
	p := site.visit(t, b, s)

	// The second half of a double click finds the next request under the pointer.
	at := p.click(".card button", "Always deny")
	p.sees(".card:has(.actions:enabled) .title", "second")
	p.mouse(at, 2)
	p.click(".card button", "Always allow")
	p.click(".card button", "Choose")
	p.sees(".card", "go vet")
	p.click(".card .tick input", "")
	p.click(".card button.primary", "Allow")

	assert.Equal(t, []string{"[reject_always]", "[allow_always]", "[escalate]", "[allow_once]", "[allow_once]"}, strings.Fields(run.RequireCompleted()))
	p.sees("#settings", "go vet")
}

func lateAnswerGoesNeitherToTheNextQuestionNorAsAMessage(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(agentruntime.SessionOptions{Name: "s", Questions: true})
	question := func(text string) testkit.Step {
		return testkit.Question(&messages.QuestionAsked{Text: text, Fields: []*messages.QuestionField{{Name: "colour", Type: "string"}}})
	}
	site.Agent.Next(testkit.Prompt, question("First?"), question("Second?"))
	s.Prompt("go")
	p := site.visit(t, b, s)
	p.fill(".question input", "the bl")
	// The buttons are looked at as the card comes, since they are held only for a moment.
	p.until(`(new MutationObserver(() => (window.atFirst ??= shown(".question", "Second?")[0]?.querySelector(".primary").matches(":disabled")))
		.observe(document.getElementById("cards"), {childList: true}), true)`)

	_, err := site.Runtime.Do(t.Context(), &messages.AnswerRequest{Session: s.ID(), Decline: true})
	require.NoError(t, err)
	p.sees(".question", "Second?")
	p.enter("ue one")

	assert.JSONEq(t, `[true, "the blue one"]`, string(p.until(`[window.atFirst, document.getElementById("message").value]`)))
	p.sees("#problem", "The question is gone")
	assert.Len(t, s.Stored(&messages.UserMessage{}), 1)
}
