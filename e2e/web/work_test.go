//go:build e2e && linux

package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func change(call *messages.ToolCall) testkit.Step {
	return testkit.Send(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}})
}

func workIsShownAsWhatItIs(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	plan := func(status string) testkit.Step {
		return testkit.Send(&messages.OtherUpdate{Kind: "plan", Json: `{"entries":[{"content":"Run the tests","status":"` + status + `"}]}`})
	}
	site.Agent.Next(testkit.Prompt,
		testkit.Send(&messages.AgentMessage{Text: "One.", MessageId: "a"}), testkit.Send(&messages.AgentMessage{Text: "Two.", MessageId: "b"}),
		plan("pending"),
		testkit.Send(&messages.ToolCall{Id: "1", Title: "Terminal", Kind: "execute"}),
		change(&messages.ToolCall{Id: "1", Json: `{"rawInput":{"command":"go test"}}`}),
		change(&messages.ToolCall{Id: "1", Output: "--- FA", OutputContinues: true}),
		change(&messages.ToolCall{Id: "1", Output: "IL", OutputContinues: true, Status: "completed", ExitCode: 1}),
		plan("completed"),
		testkit.Send(&messages.OtherUpdate{Kind: "notice", Json: `{"severity":"warning","title":"The model is slow"}`}),
		testkit.Send(&messages.ToolCall{Id: "2", Title: "serve", Status: "in_progress"}))
	s.Prompt("go").RequireCompleted()
	p := site.visit(t, b, s)

	p.sees(".tool .state", "in progress")
	assert.Equal(t, []string{"One.", "Two."}, p.texts(".agent .text"))
	assert.Equal(t, []string{"☑ Run the tests"}, p.texts(".plan .text"))
	assert.Equal(t, []string{"go test", "serve"}, p.texts(".tool .title"))
	p.sees(".notice", "The model is slow")
	p.click(".tool summary", "go test")
	p.sees(".tool pre", "output: --- FAIL\nexit status: 1")

	site.Agent.Next(testkit.Prompt, testkit.Die("it crashed"))
	s.Prompt("go on")
	p.sees(".tool .state", "unfinished")
	assert.Equal(t, []string{"failed", "unfinished"}, p.texts(".tool .state"))
}

func requestShowsTheChangedLinesOfALongFile(t *testing.T, b *browser) {
	site := newSite(t)
	s := site.NewSession(named("s"))
	var file strings.Builder
	for line := range 5000 {
		fmt.Fprintf(&file, "line %d;\n", line+1)
	}
	edited := strings.NewReplacer("line 10;", "first", "line 4990;", "second").Replace(file.String())
	site.Agent.Next(testkit.Prompt,
		testkit.Send(&messages.ToolCall{Id: "Edit", Reason: "To mend it", Diffs: []*messages.Diff{{Path: "/a.go", OldText: file.String(), NewText: edited}}}),
		testkit.Ask("edit", "Edit"))
	s.Prompt("go")
	p := site.visit(t, b, s)

	p.sees(".request .title", "edit /a.go")
	for _, text := range []string{"reason: To mend it", "-line 10;\n  +first", "@@ line 4988", "-line 4990;\n  +second"} {
		p.sees(".request pre", text)
	}
	p.seesNo(".request pre", "line 2000;")
	p.click(".request button", "Deny")
	p.sees(".notice", "Permission denied: edit /a.go")
}
