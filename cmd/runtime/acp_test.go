//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/app/editor/editortest"
)

type params = editortest.Object

func (u *user) editor(flags ...string) *editortest.Editor {
	if len(flags) == 0 {
		flags = []string{"--agent", "demo"}
	}
	return editortest.Start(u.T, u.command(append([]string{"acp"}, flags...)...), params{})
}

// inEditor returns a user whose editor has the session s open.
func inEditor(t *testing.T) (*user, *editortest.Editor) {
	u := withSession(t)
	e := u.editor()
	e.Open("session/resume", "s", u.cwd)
	return u, e
}

func TestEditorKeepsItsSessionThroughRecovery(t *testing.T) {
	u := newUser(t)
	e := u.editor("--agent", "demo", "--model", "large", "--option", "effort=high")
	id := e.New(u.cwd)
	e.Call("session/set_mode", params{"sessionId": id, "modeId": "plan"})
	e.Ask(id, "Remember MARKER-a")
	native := u.info(id).GetNativeId()

	u.ok("shutdown")
	require.NoError(t, os.RemoveAll(u.home.DemoSessions()))
	require.Equal(t, "I am a scripted agent. I run with model=large mode=plan effort=high, and remember MARKER-a.", e.Ask(id, "And now?"))
	require.NotEqual(t, native, u.info(id).GetNativeId())
	require.Contains(t, e.Transcript(), "agent_thought: [runtime: the conversation was carried over to demo: resume failed]")
	e.Quit()
}

func TestEditorLoadsWithReplayAndResumesWithout(t *testing.T) {
	u := newUser(t)
	first := u.editor()
	id := first.New(u.cwd)
	first.Ask(id, "@echo one")
	first.Ask(id, "@tools 1")
	first.Call("session/close", params{"sessionId": id})
	require.Equal(t, "EXECUTION_STATUS_STOPPED", u.info(id).GetExecution().GetStatus().String())
	require.EqualValues(t, -32002, first.Response(first.Prompt(id, "closed")).Get("error.code").Int())
	u.ok("new", "elsewhere", "--agent", "demo", "--cwd", t.TempDir())

	e := u.editor()
	require.JSONEq(t, fmt.Sprintf(`[[%q,"@echo one"]]`, id), e.Call("session/list", params{"cwd": u.cwd}).Get("sessions.#.[sessionId,title]").Raw)
	require.EqualValues(t, 2, e.Call("session/list", params{}).Get("sessions.#").Int())
	require.Equal(t, "small", e.Open("session/resume", id, u.cwd).Get("models.currentModelId").Str)
	require.Empty(t, e.Transcript())
	e.Open("session/load", id, u.cwd)
	require.Equal(t, []string{
		"user_message: @echo one", "agent_message: one", "user_message: @tools 1", "tool_call: Pretend to read", "agent_message: Made 1 tool calls.",
	}, e.Transcript())
	require.Equal(t, "two", e.Ask(id, "@echo two"))

	load := func(id string) gjson.Result {
		return e.Response(e.Begin("session/load", params{"sessionId": id, "cwd": u.cwd})).Get("error")
	}
	require.EqualValues(t, -32002, load("nobody").Get("code").Int())
	require.Contains(t, load("elsewhere").Get("message").Str, "and not in "+u.cwd)
}

func TestEditorDeletesASessionEvenMidTurn(t *testing.T) {
	u, e := inEditor(t)
	turn := e.Prompt("s", "@wait")
	e.Until("Working")
	e.Call("session/delete", params{"sessionId": "s"})
	require.Equal(t, "cancelled", e.Result(turn).Get("stopReason").Str)
	e.Call("session/delete", params{"sessionId": "s"})

	require.Empty(t, e.Call("session/list", params{}).Get("sessions").Array())
	for _, method := range []string{"session/load", "session/resume", "session/prompt"} {
		require.Contains(t, e.Response(e.Begin(method, params{"sessionId": "s", "cwd": u.cwd})).Get("error.message").Str, "not found", method)
	}
}

func TestEditorSetsOptionsInEveryForm(t *testing.T) {
	u, e := inEditor(t)
	// Nothing is awaited, so this also shows that a session's calls keep their order.
	e.Begin("session/set_model", params{"sessionId": "s", "modelId": "large"})
	set := e.Begin("session/set_config_option", params{"sessionId": "s", "configId": "effort", "value": "high"})
	refused := e.Begin("session/set_config_option", params{"sessionId": "s", "configId": "mode", "value": "wild"})
	require.Contains(t, e.Ask("s", "hello"), "model=large mode=ask effort=high")
	require.JSONEq(t, `[["mode","ask"],["model","large"],["effort","high"]]`, e.Result(set).Get("configOptions.#.[id,currentValue]").Raw)
	require.Regexp(t, `wild.*plan`, e.Response(refused).Get("error.message").Str)

	u.ok("set", "s", "--mode", "auto")
	e.Until(`"currentModeId":"auto"`)
}

func TestEditorsCommandsAreCarriedOut(t *testing.T) {
	u, e := inEditor(t)
	commands := func() string {
		return e.Until("available_commands_update").Get("params.update.availableCommands.#.name").Raw
	}
	require.JSONEq(t, `["reset","reload-skills","switch"]`, commands())
	u.write(filepath.Join(u.cwd, ".agents/skills/deploy/SKILL.md"), "---\ndescription: Ship it\n---\nMARKER-skill")
	require.Contains(t, e.Ask("s", "/reload-skills"), "deploy — Ship it")
	require.JSONEq(t, `["reset","reload-skills","switch","deploy"]`, commands())
	require.Contains(t, e.Ask("s", "/deploy now"), "MARKER-skill")

	require.Contains(t, e.Response(e.Prompt("s", "/reset the counter")).Get("error.message").Str, "nothing was reset")
	require.Contains(t, e.Response(e.Prompt("s", "/switch nobody")).Get("error.message").Str, `"nobody"`)
	u.write(u.home.Config(), "[profiles.big]\nagent = 'demo'\nmodel = 'large'")
	e.Ask("s", "/switch big")
	require.Contains(t, e.Ask("s", "hello"), "model=large mode=ask effort=low, and remember MARKER-skill")
	e.Ask("s", "/reset", params{"type": "resource_link", "uri": "file:///open.go", "name": "open.go"})
	require.Contains(t, e.Ask("s", "hello"), "model=large mode=ask effort=low, and remember no marker")
}

func TestEditorsContentReachesTheAgent(t *testing.T) {
	_, e := inEditor(t)
	require.Contains(t, e.Ask("s", "look",
		params{"type": "image", "mimeType": "image/png", "data": "AQID"},
		params{"type": "resource", "resource": params{"uri": "file:///a.go", "text": "package a"}},
		params{"type": "resource_link", "uri": "file:///b.go", "name": "b.go"},
	), "Attached: image, resource, resource_link.")
	failure := e.Response(e.Prompt("s", "look", params{"type": "image", "mimeType": "image/png", "data": "not base64"}))
	require.Contains(t, failure.Get("error.message").Str, "block 2")
}

func TestEditorsMCPServersOutliveTheServer(t *testing.T) {
	u := newUser(t)
	program, err := os.Executable()
	require.NoError(t, err)
	heard := filepath.Join(u.cwd, "heard")
	// The shell notes each line before the agent can answer it.
	u.write(u.home.Config(), fmt.Sprintf("[agents.tapped]\ncommand = ['sh', '-c', %q, %q, %q, %q]",
		`while read -r line; do printf '%s\n' "$line" >>heard; printf '%s\n' "$line"; done | "$0" "$1" "$2"`, program, demoAgentVerb, u.cwd))
	lastOpened := func() string {
		lines, err := os.ReadFile(heard)
		require.NoError(t, err)
		return gjson.GetBytes(lines, `..#.params.mcpServers|@reverse|0.#(name!="agentruntime")#`).Raw
	}
	e := u.editor("--agent", "tapped")
	id := e.New(u.cwd, params{"name": "files", "command": "/bin/cat", "args": []string{"-u"}, "env": []params{{"name": "KEY", "value": "hush-hush"}}})
	const files = `[{"name":"files","command":"/bin/cat","args":["-u"],"env":[{"name":"KEY","value":"hush-hush"}]}]`
	require.JSONEq(t, files, lastOpened())
	e.Ask(id, "hello")

	u.ok("shutdown")
	require.NoError(t, os.Remove(heard))
	e.Ask(id, "hello")
	require.JSONEq(t, files, lastOpened())
	require.NotContains(t, u.ok("events", id, "--json"), "hush-hush")

	next := u.editor("--agent", "tapped")
	next.Open("session/resume", id, u.cwd, params{"type": "http", "name": "web", "url": "http://mcp.test", "headers": []params{}})
	next.Ask(id, "hello")
	require.JSONEq(t, `[{"type":"http","name":"web","url":"http://mcp.test","headers":[]}]`, lastOpened())
}

func TestEditorsBadFramesAreAnsweredAndHarmNothing(t *testing.T) {
	_, e := inEditor(t)
	for line, want := range map[string]string{
		`nonsense`:                                        `[null,-32700]`,
		`{"id":"a","method":"x",`:                         `["a",-32700]`,
		strings.Repeat("[", 1<<20):                        `[null,-32700]`,
		`[{"id":1,"method":"x"}]`:                         `[null,-32600]`,
		`{"id":{},"method":"x"}`:                          `[null,-32600]`,
		"\uFEFF{\"id\":0,\"method\":\"x\"}\r":             `[0,-32601]`,
		`{"id":"b","method":"session/prompt","params":7}`: `["b",-32602]`,
		`{"id":"c","method":"session/prompt","params":{"sessionId":"s","prompt":[]}}`:    `["c",-32602]`,
		`{"id":"d","method":"session/new","params":{"cwd":"here"}}`:                      `["d",-32602]`,
		`{"id":"e","method":"session/new","params":{"cwd":"/","mcpServers":{"a":"b"}}}`:  `["e",-32602]`,
		`{"id":"f","method":"session/prompt","x":"` + strings.Repeat("x", 64<<20) + `"}`: `["f",-32600]`,
	} {
		e.Write("\n" + `{"method":"unknown/notification"}` + "\n" + `{"id":99,"result":{}}` + "\n" + line)
		require.Equal(t, want, e.Until(`"error"`).Get("[id,error.code]").Raw, line[:min(len(line), 100)])
	}
	require.Equal(t, "fine", e.Ask("s", "@echo fine"))
	e.Quit()
}

func TestEditorIsToldWhyItsAgentFails(t *testing.T) {
	u, e := inEditor(t)
	failure := e.Response(e.Prompt("s", "@fail")).Get("error")
	require.Contains(t, failure.Get("message").Str, "the script says to fail")
	require.Equal(t, "FAILURE_CODE_AGENT_ERROR", failure.Get("data.failure").Str)

	u.env = append(u.env, "PATH="+u.cwd)
	missing := u.editor("--agent", "codex")
	require.Contains(t, missing.Response(missing.Begin("session/new", params{"cwd": u.cwd})).Get("error.message").Str, "npm install")
}
