//go:build e2e && linux

package web

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func change(call *messages.ToolCall) testkit.Step {
	return testkit.Send(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}})
}

func replyShowsWhileItStreams(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	turn := site.Agent.Hold(testkit.Prompt, testkit.Say("The first **half"), testkit.Pause(), testkit.Say("**, and the second."))
	p := site.visit(t, b, s)

	p.enter("Grüße 🙂")
	p.sees(".agent", "The first **half")
	p.sees("#state", "running")
	turn.Release()
	p.sees("#state", "ready")

	p.shows("#transcript .text", "Grüße 🙂", "The first half, and the second.")
	s.Expect(&messages.UserMessage{Text: "Grüße 🙂"})
}

func markdownIsBuiltAndALongReplyKeepsItsBlocks(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	code := strings.Repeat("# not a heading\n\n", 1000)
	site.Agent.Next(testkit.Prompt, testkit.Say("## Result\n\n3. `three`\n4. [docs](https://example.com/a)\n\n- [x] done\n\n| a | b |\n|--|--:|\n| 1 | 2 |\n\n```sh\n"+code+"```\n\n*after*"))
	s.Prompt("go").RequireCompleted()
	p := site.visit(t, b, s)

	p.shows(".agent em", "after")
	p.shows(".agent h4", "Result")
	p.shows(`.agent ol[start="3"] code`, "three")
	p.shows(`.agent a[href="https://example.com/a"][rel~=noopener]`, "docs")
	p.sees(`.agent li[data-status="completed"]`, "done")
	p.shows(`.agent td[data-align="right"]`, "2")
	parts := p.texts(".agent .code pre")
	assert.Greater(t, len(parts), 1)
	assert.Equal(t, code, strings.Join(parts, "\n")+"\n")
}

func workIsShownAsWhatItIs(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(agentruntime.SessionOptions{Name: "s", BudgetCost: 5})
	plan := func(status string) testkit.Step {
		return testkit.Send(&messages.OtherUpdate{Kind: "plan", Json: `{"entries":[{"content":"Run the tests","status":"` + status + `"}]}`})
	}
	site.Agent.Next(testkit.Prompt,
		testkit.Send(&messages.AgentMessage{Text: "One.", MessageId: "a"}), testkit.Send(&messages.AgentMessage{Text: "Two.", MessageId: "b"}),
		plan("pending"),
		testkit.Send(&messages.ToolCall{Id: "1", Title: "Terminal", Kind: "execute"}),
		change(&messages.ToolCall{Id: "1", Json: `{"rawInput":{"command":"go test"}}`}),
		change(&messages.ToolCall{Id: "1", Output: "1\n2\n3\n4\n10%\r--- \x1b[31mFA", OutputContinues: true}),
		change(&messages.ToolCall{Id: "1", Output: "IL\x1b[0m", OutputContinues: true, Status: "completed", ExitCode: 1}),
		plan("completed"),
		testkit.Send(&messages.OtherUpdate{Kind: "notice", Json: `{"severity":"warning","title":"The model is slow"}`}),
		testkit.Send(&messages.ToolCall{Id: "2", Title: "serve", Status: "in_progress"}),
		testkit.Spend(1000, 200, 0.25))
	s.Prompt("go").RequireCompleted()
	p := site.visit(t, b, s)

	p.sees(".tool .state", "in progress")
	p.shows(".agent .text", "One.", "Two.")
	p.shows(".steps li", "completed: Run the tests", "completed: Run the tests")
	p.shows(".tool .title", "go test", "serve")
	p.sees(".notice", "The model is slow")
	p.shows(".tool .preview", "2\n3\n4\n--- FAIL")
	p.click(".tool summary", "go test")
	p.shows(".tool .body :is(pre, p)", "go test", "1\n2\n3\n4\n--- FAIL", "Exit status 1")
	p.sees(".turn", "1.2K tokens · $0.25")
	p.shows("#spend, #budget", "1.2K tokens · $0.25", "Budget: $5.00")

	site.Agent.Next(testkit.Prompt, testkit.Die("it crashed"))
	s.Prompt("go on")
	p.shows(".tool .state", "failed", "unfinished")
	p.sees(`#state[data-tone="bad"]`, "failed")
}

func imagesGoBothWays(t *testing.T, b *browser) {
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 30))))
	file := filepath.Join(t.TempDir(), "grey.png")
	require.NoError(t, os.WriteFile(file, picture.Bytes(), 0o600))
	show := func(kind string, data []byte) testkit.Step {
		return testkit.Send(&messages.AgentMessage{Content: &messages.Content{Block: &messages.Content_Image{Image: &messages.Image{MimeType: kind, Data: data}}}})
	}
	site := newSite(t)
	s := site.NewSession(named("s"))
	site.Agent.Next(testkit.Prompt, show("image/png", picture.Bytes()), show("image/svg+xml", []byte(`<svg onload="alert(1)"/>`)))
	p := site.visit(t, b, s)

	var picker struct{ Result struct{ ObjectID string } }
	require.NoError(t, b.call(p.tab, "Runtime.evaluate", object{"expression": "picker"}, &picker))
	p.do("DOM.setFileInputFiles", object{"objectId": picker.Result.ObjectID, "files": []string{file}})
	p.sees("#attached canvas", "")
	p.enter("What is this?")

	p.sees(`.user canvas[width="40"]`, "")
	p.sees(`.agent canvas[height="30"]`, "")
	p.sees(".agent", "[image: image/svg+xml]")
	p.seesNo("#attached canvas", "")
	assert.Equal(t, picture.Bytes(), s.Expect(&messages.UserMessage{}).GetUserMessage().GetContent()[1].GetImage().GetData())
}

func turnShowsItsDiffAndIsRewound(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(agentruntime.SessionOptions{Name: "s", Workspace: agentruntime.Workspace{Checkpoints: true}})
	site.Agent.Next(testkit.Prompt, testkit.WriteFile("notes.txt", "one\ntwo\n"))
	s.Prompt("kept").RequireCompleted()
	site.Agent.Next(testkit.Prompt, testkit.WriteFile("notes.txt", "one\nthree\n"))
	s.Prompt("undone").RequireCompleted()
	p := site.visit(t, b, s)

	p.click(".turn:last-child summary", "1 file changed")
	p.shows(`.turn [data-number="2"]`, "two", "three")
	p.click("#changes", "")
	p.shows("dialog :is(ins, del)", "one", "three")
	p.press("Escape")

	notes := filepath.Join(s.Info().GetCwd(), "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("my own\n"), 0o600))
	p.click(".turn:last-child button", "Rewind")
	p.click("dialog button", "Rewind")
	p.sees("dialog .error", "notes.txt")
	p.click("dialog label", "Overwrite")
	p.click("dialog button", "Rewind")
	p.sees(".boundary", "Rewound")
	s.Prompt("later").RequireCompleted()

	p.shows(".user:not(.rewound) .text", "kept", "later")
	p.shows(".user.rewound .text", "undone")
	p.shows(".tool.rewound summary .title", "edit notes.txt")
	text, err := os.ReadFile(notes)
	require.NoError(t, err)
	assert.Equal(t, "one\ntwo\n", string(text))
}

func checksAndWaitsAreNotTheUsersWords(t *testing.T, b *browser) {
	site := newSite(t, func(c *agentruntime.Config) {
		c.Checks = map[string]agentruntime.Check{"tests": {Func: func(context.Context, agentruntime.Call) error { return errors.New("2 are red") }}}
	})
	s := site.NewSession(named("s"))
	site.Agent.Next(testkit.Prompt, testkit.Say("fixed"))
	site.Agent.Next(testkit.Prompt, testkit.HitLimit(site.Clock.Now().Add(3*time.Hour)))
	p := site.visit(t, b, s)

	s.Prompt("fix it", agentruntime.UntilCheck("tests"))

	p.sees(".check summary", "Check failed: tests")
	p.sees(".check pre", "2 are red")
	p.sees(".notice", "The run waits until")
	p.sees("#state", "waiting")
	p.shows(".user .text", "fix it")
	p.photograph("check")
	p.click("#stop", "")
	p.sees("#state", "parked")
}
