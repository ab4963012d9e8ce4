//go:build e2e && linux

package editor

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/app/editor/editortest"
)

var everything = params{
	"elicitation": params{"form": params{}},
	"session":     params{"notices": params{}, "compaction": params{}, "configOptions": params{"boolean": params{}}},
}

// worker returns an editor on an agent that is not logged in.
func worker(t *testing.T, capabilities params, flags ...string) (*tapped, *editortest.Editor) {
	t.Helper()
	script, err := filepath.Abs("testdata/worker.mjs")
	require.NoError(t, err)
	r := tap(t, "worker", "node", script, filepath.Join(t.TempDir(), "login"))
	return r, r.editor(t, capabilities, append([]string{"--agent", "worker"}, flags...)...)
}

func working(t *testing.T, capabilities params, flags ...string) (r *tapped, e *editortest.Editor, session string) {
	t.Helper()
	r, e = worker(t, capabilities, flags...)
	e.Call("authenticate", params{"methodId": "sso"})
	return r, e, e.New(r.Work)
}

func respond(e *editortest.Editor, request gjson.Result, result params) {
	e.Send(params{"id": request.Get("id").Int(), "result": result})
}

func TestEditorLogsInAndGetsAllThatTheAgentDescribes(t *testing.T) {
	t.Parallel()
	r, e := worker(t, everything)
	require.JSONEq(t, `[{"id":"sso","name":"Single sign-on","description":"Opens a browser"},{"id":"key","name":"A key"}]`, e.Result(1).Get("authMethods").Raw)
	more := t.TempDir()
	creation := params{"cwd": r.Work, "mcpServers": []params{}, "additionalDirectories": []string{more}}
	require.EqualValues(t, -32000, e.Response(e.Begin("session/new", creation)).Get("error.code").Int())
	require.Contains(t, e.Response(e.Begin("authenticate", params{"methodId": "guess"})).Get("error.message").Str, "sso")
	e.Call("authenticate", params{"methodId": "sso"})

	created := e.Call("session/new", creation)
	id := created.Get("sessionId").Str
	require.JSONEq(t, `[
		{"id":"model","name":"Model","category":"model","type":"select","currentValue":"s",
			"options":[{"group":"Ours","name":"Ours","options":[{"value":"s","name":"Small","description":"Quick"}]}]},
		{"id":"fast","name":"Fast","description":"Costs more","type":"boolean","currentValue":false}]`, created.Get("configOptions").Raw)
	require.Equal(t, "true", e.Call("session/set_config_option", params{"sessionId": id, "configId": "fast", "type": "boolean", "value": true}).Get("configOptions.1.currentValue").Raw)
	require.JSONEq(t, `{"name":"review","description":"Review a change","input":{"hint":"branch"}}`, e.Until(`"review"`).Get("params.update.availableCommands.3").Raw)
	e.Ask(id, "compact")
	require.Contains(t, fmt.Sprint(e.Frames), "Welcome", "a notice from the start is not lost")
	sent, err := os.ReadFile(r.toAgent)
	require.NoError(t, err)
	require.Contains(t, string(sent), `"additionalDirectories":["`+more+`"]`)

	plain := r.editor(t, params{}, "--agent", "worker")
	resumed := plain.Call("session/resume", params{"sessionId": id, "cwd": r.Work, "additionalDirectories": []string{more, "/other"}})
	require.JSONEq(t, `["select","true"]`, resumed.Get("configOptions.1.[type,currentValue]").Raw)
	plain.Until("is not given /other;")

	asAgent, _ := r.validate(t, id)
	asAgent.requireSeen(t, "authenticate", "compaction_update", "compaction_summary_chunk")
}

func TestEditorAnswersAQuestionOrSeesItWithdrawn(t *testing.T) {
	t.Parallel()
	r, e, id := working(t, everything)
	turn := e.Prompt(id, "question")
	request := e.Until("elicitation/create")
	require.JSONEq(t, `["store","copies","extras"]`, request.Get("params.requestedSchema.properties.@keys").Raw)
	respond(e, request, params{"action": "accept", "content": params{"store": "paper"}})
	request = e.Until("elicitation/create")
	require.Regexp(t, `(?s)Which store\?.*refused.*lite`, request.Get("params.message").Str)
	respond(e, request, params{"action": "accept", "content": params{"store": "pg", "copies": 2}})
	e.Until("Got accept 2 pg")
	e.Result(turn)

	turn = e.Prompt(id, "question")
	respond(e, e.Until("elicitation/create"), params{"action": "cancel"})
	e.Until("Got decline")
	e.Result(turn)

	for _, closeIt := range []func(){func() { r.Run(t, "answer", id, "--decline") }, func() { e.Cancel(id) }} {
		turn = e.Prompt(id, "question")
		request = e.Until("elicitation/create")
		closeIt()
		require.Equal(t, request.Get("id").Raw, e.Until("$/cancel_request").Get("params.requestId").Raw)
		e.Result(turn)
	}

	plain := r.editor(t, params{}, "--agent", "worker")
	other := plain.New(r.Work)
	require.Equal(t, "Got decline ", plain.Ask(other, "question"))
	require.Contains(t, plain.Transcript(), "agent_thought: [runtime: the agent's question was declined, as this editor cannot show questions: Which store?]")

	asAgent, _ := r.validate(t, id)
	asAgent.requireSeen(t, "elicitation/create")
}

func TestEditorIsAskedAboutWorkOutsideATurn(t *testing.T) {
	t.Parallel()
	r, e, id := working(t, everything)
	wake := func() (pid int, request gjson.Result) {
		pid, err := strconv.Atoi(strings.TrimSpace(e.Ask(id, "later")))
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(pid, syscall.SIGUSR2))
		e.Until("Back at work.")
		return pid, e.Until("session/request_permission")
	}
	_, request := wake()
	require.JSONEq(t, `["make clean","execute","make clean"]`, request.Get("params.toolCall.[title,kind,rawInput.command]").Raw)
	e.Choose(request, "allow_always")
	e.Until("Chosen: all")

	pid, request := wake()
	require.NoError(t, syscall.Kill(pid, syscall.SIGUSR2))
	require.Equal(t, request.Get("id").Raw, e.Until("$/cancel_request").Get("params.requestId").Raw)
	e.Until("Chosen: undefined")
	r.Run(t, "stop", id)
	r.validate(t, id)
}

func TestEditorIsToldOfADenial(t *testing.T) {
	t.Parallel()
	_, e, id := working(t, everything, "--deny", "make *")
	require.Equal(t, "Chosen: no", e.Ask(id, "run"))
	require.Equal(t, `permission denied by the rule "make *": make clean`, e.Until("permission denied").Get("params.update.title").Str)
}
