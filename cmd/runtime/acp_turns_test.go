//go:build unix

package main

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEditorsCancelStopsItsOwnRunsAlone(t *testing.T) {
	u, e := inEditor(t)
	other := e.New(u.cwd)
	elsewhere := e.Prompt(other, "@wait")
	e.Until("Working")

	// However close behind a prompt the cancel comes.
	for range 3 {
		running, queued := e.Prompt("s", "@wait"), e.Prompt("s", "@wait")
		e.Cancel("s")
		require.Equal(t, "cancelled", e.Result(running).Get("stopReason").Str)
		require.Equal(t, "cancelled", e.Result(queued).Get("stopReason").Str)
	}
	terminal := u.working()
	queued := e.Prompt("s", "@echo never")
	e.Cancel("s")
	require.Equal(t, "cancelled", e.Result(queued).Get("stopReason").Str)
	require.Len(t, u.info("s").GetRuns(), 1)
	u.ok("stop", "s")
	terminal.exits(exitInterrupted)

	require.Len(t, u.info(other).GetRuns(), 1)
	e.Send(params{"method": "$/cancel_request", "params": params{"requestId": elsewhere}})
	require.Equal(t, "cancelled", e.Result(elsewhere).Get("stopReason").Str)
}

func TestEditorSeesWhatOtherClientsDo(t *testing.T) {
	u, e := inEditor(t)
	u.ok("prompt", "s", "@echo from the terminal")
	e.Ask("s", "@echo from the editor")
	require.Equal(t, []string{"user_message: @echo from the terminal", "agent_message: from the terminal", "agent_message: from the editor"}, e.Transcript())
}

func TestEditorAnswersAPermissionOnceOrNotAtAll(t *testing.T) {
	u, e := inEditor(t)
	turn := e.Prompt("s", "@ask Edit main.go")
	request := e.Until("session/request_permission")
	require.Equal(t, "Edit main.go", request.Get("params.toolCall.title").Str)
	e.Choose(request, "allow_once")
	e.Until("Permission was allowed.")
	e.Result(turn)

	turn = e.Prompt("s", "@ask")
	request = e.Until("session/request_permission")
	u.ok("permit", "s", "deny")
	e.Result(turn)
	require.Equal(t, request.Get("id").Raw, e.Until("$/cancel_request").Get("params.requestId").Raw)

	// The late answer must not be taken for the next request's, and an error is no consent.
	e.Prompt("s", "@ask")
	next := e.Until("session/request_permission")
	e.Choose(request, "allow_once")
	e.Send(params{"id": next.Get("id").Int(), "error": params{"code": -32603, "message": "no dialog"}})
	require.Contains(t, e.Until("Permission was").Raw, "denied")
}

func TestEditorThatLeavesMidTurnStopsItsRun(t *testing.T) {
	u, e := inEditor(t)
	turn := e.Prompt("s", "@wait")
	e.Until("Working")
	e.Quit()
	require.Equal(t, "cancelled", e.Result(turn).Get("stopReason").Str)

	e = u.editor()
	e.Open("session/resume", "s", u.cwd)
	e.Prompt("s", "@wait")
	e.Until("Working")
	require.NoError(t, e.Process.Process.Signal(syscall.SIGTERM))
	e.Until("cancelled")
	require.Equal(t, []string{"interrupted", "interrupted"}, u.endings())
}

func TestEditorTakesOverTheRunOfOneThatWasKilled(t *testing.T) {
	u, killed := inEditor(t)
	killed.Prompt("s", "@ask Edit main.go")
	killed.Until("session/request_permission")
	killed.Kill()

	e := u.editor()
	e.Open("session/load", "s", u.cwd)
	require.Equal(t, "Edit main.go", e.Until("session/request_permission").Get("params.toolCall.title").Str)
	e.Cancel("s")
	e.Until(`"status":"failed"`)
	require.Equal(t, "free", e.Ask("s", "@echo free"))
	require.Equal(t, []string{"interrupted", "completed"}, u.endings())
}

func TestEditorThatOnlyLooksLeavesAnothersRunAlone(t *testing.T) {
	u, working := inEditor(t)
	working.Prompt("s", "@wait")
	working.Until("Working")

	e := u.editor()
	e.Open("session/load", "s", u.cwd)
	e.Call("session/close", params{"sessionId": "s"})
	e.Quit()

	require.Len(t, u.info("s").GetRuns(), 1)
}

func TestEditorCanCancelARunThatAShutdownLeftQueued(t *testing.T) {
	u, e := inEditor(t)
	e.Prompt("s", "@wait")
	e.Until("Working")
	events := u.start("events", "s", "--follow", "--json")
	queued := e.Prompt("s", "@ask Edit main.go")
	events.until("Edit main.go")
	u.ok("shutdown")
	require.Contains(t, e.Response(queued).Get("error.message").Str, "do not send it again")

	u.ok("list")
	e.Until("session/request_permission")
	e.Cancel("s")

	require.Equal(t, "free", e.Ask("s", "@echo free"))
}

func TestEditorOutlivesItsServer(t *testing.T) {
	u, e := inEditor(t)
	e.Ask("s", "MARKER-a")
	running, queued := e.Prompt("s", "@wait"), e.Prompt("s", "And now?")
	e.Until("Working")
	require.NoError(t, syscall.Kill(u.home.PID(), syscall.SIGKILL))
	require.Equal(t, "FAILURE_CODE_CLOSED", e.Response(running).Get("error.data.failure").Str)
	e.Result(queued)
	require.Contains(t, e.Until("I am a scripted agent").Raw, "MARKER-a")
	require.Equal(t, []string{"completed", "interrupted", "completed"}, u.endings())

	// With no prompt waiting, a shutdown stands.
	u.ok("shutdown")
	e.Quit()
	locked, err := u.home.Locked()
	require.NoError(t, err)
	require.False(t, locked)
}

func TestEditorsPromptEndsWhenItsSessionIsDeleted(t *testing.T) {
	u, e := inEditor(t)
	turn := e.Prompt("s", "@wait")
	e.Until("Working")
	u.ok("delete", "s")
	require.Regexp(t, `cancelled|-32002`, e.Response(turn).Raw)
	require.EqualValues(t, -32002, e.Response(e.Prompt("s", "hello")).Get("error.code").Int())
}
