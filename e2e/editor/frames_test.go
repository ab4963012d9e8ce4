//go:build e2e && linux

package editor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/app/editor/editortest"
	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

type params = editortest.Object

// tapped is a rig that records what the runtime sends in both of its roles.
type tapped struct {
	*rig.Rig
	// toAgent is the file of the frames that the agent was sent.
	toAgent string
	editors []*editortest.Editor
}

func tap(t *testing.T, agent string, command ...string) *tapped {
	t.Helper()
	r := &tapped{Rig: rig.New(t)}
	r.toAgent = filepath.Join(r.Root, "to-agent")
	// Unlike a pipe, this leaves the agent as the process that the runtime started.
	list, err := json.Marshal(append([]string{"bash", "-c", `exec "$@" < <(exec tee -a "$0")`, r.toAgent}, command...))
	require.NoError(t, err)
	r.Configure(t, fmt.Sprintf("[limits]\nstart_timeout = '4 min'\n[agents.%s]\ncommand = %s", agent, list))
	r.Serve(t)
	return r
}

func (r *tapped) editor(t *testing.T, capabilities params, flags ...string) *editortest.Editor {
	t.Helper()
	e := editortest.Start(t, r.Command(rig.Deadline(t), append([]string{"acp"}, flags...)...), capabilities)
	r.editors = append(r.editors, e)
	return e
}

// validate ends the editors and the session's agent, and checks all that they were sent.
func (r *tapped) validate(t *testing.T, session string) (asAgent, asClient *schema) {
	t.Helper()
	asAgent, asClient = newSchema(t), newSchema(t)
	count := 0
	for _, e := range r.editors {
		e.Quit()
		for _, frame := range e.Frames {
			require.NoError(t, asAgent.validate(frame, e.Methods[frame.Get("id").Int()]), frame.Raw)
		}
		count += len(e.Frames)
	}
	r.Run(t, "park", session)
	sent, err := os.ReadFile(r.toAgent)
	require.NoError(t, err)
	for line := range strings.Lines(string(sent)) {
		require.True(t, gjson.Valid(line), line)
		// The runtime serves no other requests of an agent's than these two.
		answers := "session/request_permission"
		if gjson.Get(line, "result.action").Exists() {
			answers = "elicitation/create"
		}
		require.NoError(t, asClient.validate(gjson.Parse(line), answers), line)
	}
	t.Logf("checked %d frames to editors, and %d to the agent", count, bytes.Count(sent, []byte("\n")))
	return asAgent, asClient
}

func attachments(t *testing.T) []params {
	t.Helper()
	var picture bytes.Buffer
	require.NoError(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	return []params{
		{"type": "image", "mimeType": "image/png", "data": picture.Bytes()},
		{"type": "resource", "resource": params{"uri": "file:///notes.txt", "mimeType": "text/plain", "text": "MARKER-file"}},
	}
}

func TestFramesWithRealAgentsAreValid(t *testing.T) {
	t.Parallel()
	for _, a := range rig.QuickAgents {
		t.Run(a.Name, func(t *testing.T) {
			t.Parallel()
			command, _ := acp.Known(a.Name)
			r := tap(t, a.Name, append([]string{a.Path(t)}, command[1:]...)...)
			e := r.editor(t, params{}, a.Flags(a.AskingMode)...)
			id := e.New(r.Work)
			reply, first := e.Ask(id, "Remember MARKER-a.", attachments(t)...), r.Model.Turns()[0]
			assert.Equal(t, first.Echo(), strings.TrimSpace(reply))
			assert.ElementsMatch(t, []string{"MARKER-a", "MARKER-file"}, first.Markers())

			r.Model.Script(fakemodel.Run("touch made.txt"))
			turn := e.Prompt(id, "Create the file.")
			e.Choose(e.Until("session/request_permission"), "allow_once")
			e.Result(turn)
			assert.FileExists(t, filepath.Join(r.Work, "made.txt"))

			r.Model.Script(fakemodel.Hold("Working", t.Context().Done()))
			next := len(r.Model.Turns())
			turn = e.Prompt(id, "Take your time.")
			_, err := r.Model.WaitTurn(rig.Deadline(t), next)
			require.NoError(t, err)
			e.Cancel(id)
			assert.Equal(t, "cancelled", e.Result(turn).Get("stopReason").Str)

			e.Call("session/set_config_option", params{"sessionId": id, "configId": "mode", "value": a.Mode})
			later := r.editor(t, params{}, "--agent", a.Name)
			assert.Equal(t, a.Mode, later.Open("session/load", id, r.Work).Get("modes.currentModeId").Str)
			assert.Contains(t, later.Transcript(), "user_message: Create the file.")

			asAgent, asClient := r.validate(t, id)
			asAgent.requireSeen(t, "agent_message_chunk", "tool_call_update", "session/request_permission", "available_commands_update")
			asClient.requireSeen(t, "session/new", "session/prompt", "session/request_permission", "session/cancel")
			if a.Name == rig.Gemini.Name {
				asClient.requireSeen(t, "session/set_model", "session/set_mode")
			}
		})
	}
}

// A sloppy agent draws out the frames that the real ones do not, and sends what must not be passed on as it is.
func TestFramesOfEveryKindAreValid(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("testdata/sloppy.mjs")
	require.NoError(t, err)
	r := tap(t, "sloppy", "node", script)
	e := r.editor(t, params{"session": params{"notices": params{}}}, "--agent", "sloppy")
	id := e.New(r.Work,
		params{"name": "files", "command": "/bin/cat", "args": []string{}, "env": []params{}},
		params{"type": "http", "name": "web", "url": "http://mcp.test", "headers": []params{}})
	assert.JSONEq(t, `["reset","reload-skills","switch","compact"]`, e.Until("compact").Get("params.update.availableCommands.#.name").Raw)
	e.Call("session/set_config_option", params{"sessionId": id, "configId": "fast", "value": "true"})
	e.Call("session/set_mode", params{"sessionId": id, "modeId": "plan"})
	e.Call("session/set_model", params{"sessionId": id, "modelId": "b"})

	turn := e.Prompt(id, "Say it all.", append(attachments(t),
		params{"type": "resource", "resource": params{"uri": "file:///a.bin", "blob": "AAEC"}},
		params{"type": "resource_link", "uri": "file:///b.go", "name": "b.go"})...)
	e.Until("session/request_permission")
	r.Run(t, "permit", id, "allow")
	e.Result(turn)
	turn = e.Prompt(id, "And again.")
	e.Until("session/request_permission")
	e.Cancel(id)
	e.Result(turn)
	e.Ask(id, "/reset")
	e.Ask(id, "Briefly.")

	for _, method := range []string{"session/resume", "session/load"} {
		e.Call("session/close", params{"sessionId": id})
		e.Open(method, id, r.Work)
		e.Ask(id, "Briefly.")
		rig.WriteFile(t, filepath.Join(r.Work, "can-load"), "")
	}
	e.Call("session/list", params{})
	e.Response(e.Begin("session/load", params{"sessionId": "nobody"}))
	e.Write("nonsense")
	e.Until("-32700")

	asAgent, asClient := r.validate(t, id)
	both := []string{
		"initialize", "session/new", "session/load", "session/resume", "session/close", "session/prompt", "session/request_permission",
		"session/set_config_option", "session/set_mode", "session/set_model", "error",
	}
	asClient.requireSeen(t, append(both, "session/cancel")...)
	asAgent.requireSeen(t, append(both, "session/list", "$/cancel_request",
		"user_message_chunk", "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan", "usage_update", "notice",
		"available_commands_update", "config_option_update", "current_mode_update", "session_info_update")...)
}
