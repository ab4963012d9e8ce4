package chat

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/internal/app/chat/draw"
	"github.com/agentruntime/agentruntime/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func text(piece string) *messages.Event {
	return &messages.Event{Run: 1, Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: piece}}}
}

func sent(run uint64, text string) *messages.Event {
	return &messages.Event{Run: run, Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: text}}}
}

func ended(run uint64, status messages.RunStatus) *messages.Event {
	return &messages.Event{Run: run, Payload: &messages.Event_RunEnded{RunEnded: &messages.RunEnded{Status: status}}}
}

func called(call *messages.ToolCall) *messages.Event {
	return &messages.Event{Run: 1, Payload: &messages.Event_ToolCall{ToolCall: call}}
}

func updated(call *messages.ToolCall) *messages.Event {
	return &messages.Event{Run: 1, Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}}
}

func planned(status string) *messages.Event {
	json := `{"entries":[{"content":"Mend it","status":"` + status + `"}]}`
	return &messages.Event{Run: 1, Payload: &messages.Event_OtherUpdate{OtherUpdate: &messages.OtherUpdate{Kind: "plan", Json: json}}}
}

func testModel(t *testing.T) *model {
	m := newModel(t.Context(), Options{Session: &messages.SessionInfo{Cwd: "/src"}})
	m.out.pen = draw.Pen{Width: 60, Plain: true}
	return m
}

func (m *model) printed() string { return strings.Join(m.out.rows, "\n") }

func TestATurnShowsItsPlanItsChangesAndTheEndOfEachOutput(t *testing.T) {
	m := testModel(t)
	m.transcript.take([]*messages.Event{
		sent(1, "Fix it"), text("I will look."), planned("in_progress"),
		called(&messages.ToolCall{Id: "a", Kind: "execute", Command: "make test"}),
		updated(&messages.ToolCall{Id: "a", Output: "1\n2\n3\n4\n5\n\x1b[31m6\x1b[0m\n10%\r7\r\n"}),
	})
	assert.Equal(t, []string{"", "○ $ make test", "  │ … 4 earlier lines", "  │ 5", "  │ 6", "  │ 7"}, m.transcript.unsettled())

	m.transcript.take([]*messages.Event{
		updated(&messages.ToolCall{Id: "a", Status: "completed", ExitCode: 2}),
		called(&messages.ToolCall{Id: "b", Kind: "read", Status: "completed", Paths: []string{"/src/a.go"}, Output: "for the agent"}),
		called(&messages.ToolCall{Id: "c", Kind: "edit", Status: "completed", Paths: []string{"/src/a.go"},
			Diffs: []*messages.Diff{{Path: "/src/a.go", OldText: "old\n", NewText: "new\n"}}}),
		planned("completed"), text("It is "), sent(2, "never mind"), ended(2, messages.RunStatus_RUN_STATUS_CANCELLED), text("fixed."),
		ended(1, messages.RunStatus_RUN_STATUS_COMPLETED),
	})
	assert.Equal(t, `
> Fix it

  I will look.

◆ Plan
  ▸ Mend it

✗ $ make test  exit status 2
  │ … 2 earlier lines
  │ 3
  │ 4
  │ 5
  │ 6
  │ 7

● read a.go

● edit a.go
  - old
  + new

· run 2 cancelled before it began: never mind

  It is fixed.

◆ Plan
  ✓ Mend it`, m.printed())
	assert.Empty(t, m.transcript.unsettled())
	assert.False(t, m.busy())
}

func TestARequestWhoseCommandChangesIsAskedAfresh(t *testing.T) {
	m := testModel(t)
	m.transcript.take([]*messages.Event{
		called(&messages.ToolCall{Id: "a", Kind: "execute", Command: "ls"}),
		{Payload: &messages.Event_PermissionRequested{PermissionRequested: &messages.PermissionRequested{Id: 5, ToolCall: &messages.ToolCall{Id: "a", Command: "ls"}}}},
	})
	m.present()
	require.Nil(t, m.dialog.ask, "it takes no answer until it has been printed")
	m.out.rows = nil
	m.present()
	m.focused().set("y")

	m.transcript.take([]*messages.Event{updated(&messages.ToolCall{Id: "a", Command: "ls && rm -rf build"})})
	m.present()

	assert.Contains(t, m.printed(), "$ ls && rm -rf build")
	assert.Empty(t, m.focused().text())
}

func TestARequestFromBeforeTheReplayFollowsItsCall(t *testing.T) {
	m := testModel(t)
	m.transcript.asks.align(&messages.SessionInfo{Requests: []*messages.PermissionRequested{
		{Id: 4, Automatic: true, ToolCall: &messages.ToolCall{Id: "z", Command: "pwd"}},
		{Id: 5, ToolCall: &messages.ToolCall{Id: "a", Kind: "delete", Paths: []string{"/src/tmp"}}},
	}})
	m.present()
	m.transcript.take([]*messages.Event{updated(&messages.ToolCall{Id: "a", Paths: []string{"/etc"}})})
	m.present()

	assert.Regexp(t, `(?s)delete tmp.*delete /etc`, m.printed())
	assert.NotContains(t, m.printed(), "pwd")
}

func TestNoMessagePassesACommandThatWasPutOff(t *testing.T) {
	o := outbox{waiting: []*outgoing{{command: "reset", putOff: true}, {text: "next"}, {command: "prompt"}, {command: "show"}}}
	line, _ := o.next(true)
	assert.Equal(t, "show", line.command)
}

func TestAFormTakesKeysAndValues(t *testing.T) {
	choices := func(values ...string) (all []*messages.Choice) {
		for _, value := range values {
			all = append(all, &messages.Choice{Value: value})
		}
		return all
	}
	a := &ask{form: &Form{Asked: &messages.QuestionAsked{Fields: []*messages.QuestionField{
		{Name: "list", Type: "array", Choices: choices("full text", "backups")}, {Name: "replicas", Choices: choices("3", "1")},
		{Name: "sure", Type: "boolean"}, {Name: "skipped"}, {Name: "last"},
	}}}}
	m := testModel(t)
	m.dialog.ask = a
	for _, line := range []string{"2 1", "1", "y", ""} {
		require.Nil(t, m.answer(line))
	}
	assert.Equal(t, map[string]any{"list": []any{"backups", "full text"}, "replicas": "1", "sure": "true", "skipped": nil, "last": "x"},
		a.form.Take("x").GetValues().AsMap())
}

func TestQuotesKeepAWordTogether(t *testing.T) {
	words, err := Split(` --option "a b"='c "d"'  '' C:\dir `)
	require.NoError(t, err)
	assert.Equal(t, []string{"--option", `a b=c "d"`, "", `C:\dir`}, words)
	_, err = Split(`it's`)
	require.Error(t, err)
}
