package editortest

import (
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Text is a block of a prompt.
func Text(text string) Object { return Object{"type": "text", "text": text} }

// New creates a session, and returns its id.
func (e *Editor) New(cwd string, servers ...Object) string {
	e.t.Helper()
	return e.Call("session/new", Object{"cwd": cwd, "mcpServers": append([]Object{}, servers...)}).Get("sessionId").Str
}

// Open loads or resumes a session.
func (e *Editor) Open(method, session, cwd string, servers ...Object) gjson.Result {
	e.t.Helper()
	return e.Call(method, Object{"sessionId": session, "cwd": cwd, "mcpServers": append([]Object{}, servers...)})
}

// Prompt sends a message, and returns the request's id.
func (e *Editor) Prompt(session, text string, attached ...Object) int64 {
	e.t.Helper()
	return e.Begin("session/prompt", Object{"sessionId": session, "prompt": append([]Object{Text(text)}, attached...)})
}

// Ask runs a turn to its end, and returns the reply.
func (e *Editor) Ask(session, text string, attached ...Object) string {
	e.t.Helper()
	from := len(e.Frames)
	require.Equal(e.t, "end_turn", e.Result(e.Prompt(session, text, attached...)).Get("stopReason").Str)
	var reply strings.Builder
	for _, frame := range e.Frames[from:] {
		if frame.Get("params.sessionId").Str == session && frame.Get("params.update.sessionUpdate").Str == "agent_message_chunk" {
			reply.WriteString(frame.Get("params.update.content.text").Str)
		}
	}
	return reply.String()
}

// Cancel asks for the session's turn to be stopped.
func (e *Editor) Cancel(session string) {
	e.t.Helper()
	e.Send(Object{"method": "session/cancel", "params": Object{"sessionId": session}})
}

// Choose answers a permission request with its first option of a kind.
func (e *Editor) Choose(request gjson.Result, kind string) {
	e.t.Helper()
	option := request.Get(`params.options.#(kind=="` + kind + `").optionId`)
	require.True(e.t, option.Exists(), request.Raw)
	e.Send(Object{"id": request.Get("id").Int(), "result": Object{"outcome": Object{"outcome": "selected", "optionId": option.Str}}})
}

// Transcript returns the messages and tool calls that were read since it was last called, one to a line.
func (e *Editor) Transcript() (lines []string) {
	for _, frame := range e.Frames[e.told:] {
		update := frame.Get("params.update")
		switch kind := update.Get("sessionUpdate").Str; kind {
		case "user_message_chunk", "agent_message_chunk", "agent_thought_chunk":
			lines = append(lines, strings.TrimSuffix(kind, "_chunk")+": "+strings.TrimSpace(update.Get("content.text").Str))
		case "tool_call":
			lines = append(lines, kind+": "+update.Get("title").Str)
		}
	}
	e.told = len(e.Frames)
	return lines
}
