package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/messages"
)

// shown returns what a follower with no terminal writes for events, each of which comes in a batch of its own.
func shown(t *testing.T, events ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	f := newApp(nil, &out, &errs).newFollower("s", 1)
	for _, text := range events {
		event := new(messages.Event)
		require.NoError(t, protojson.Unmarshal([]byte("{"+text+"}"), event), text)
		require.NoError(t, f.take(t.Context(), []*messages.Event{event}))
	}
	require.NoError(t, f.Flush())
	return out.String(), errs.String()
}

func TestAToolLineNamesTheCommandOrFileOnceItIsKnown(t *testing.T) {
	_, stderr := shown(t,
		`"toolCall": {"id": "a", "title": "Terminal", "kind": "execute"}`,
		`"toolCallUpdate": {"id": "a", "json": "{\"rawInput\": {\"command\": \"make\"}}"}`,
		`"toolCallUpdate": {"id": "a", "status": "in_progress"}`,
		`"toolCall": {"id": "b", "title": "edit", "kind": "edit"}`,
		`"toolCallUpdate": {"id": "a", "command": "make install"}`,
		`"toolCallUpdate": {"id": "b", "status": "completed", "paths": ["a.go"]}`,
		`"toolCall": {"id": "c", "title": "Build", "kind": "execute"}`,
		`"runEnded": {"status": "RUN_STATUS_COMPLETED"}`)
	assert.Equal(t, "[tool] make\n[tool] make install\n[tool] edit a.go\n[tool] Build\n", stderr)
}

func TestAFailureNamesItsCall(t *testing.T) {
	_, stderr := shown(t,
		`"toolCall": {"id": "call-1", "command": "make"}`, `"toolCallUpdate": {"id": "call-1", "status": "failed"}`,
		`"toolCall": {"id": "call-2", "command": "go vet"}`, `"toolCallUpdate": {"id": "call-2", "status": "completed", "exitCode": 2}`,
		`"toolCall": {"id": "call-3", "command": "sleep 9"}`, `"executionFailed": {}`, `"runEnded": {"status": "RUN_STATUS_FAILED"}`)
	assert.Equal(t, `[tool] make
[tool failed] make
[tool] go vet
[tool failed] go vet (exit status 2)
[tool] sleep 9
[tool ended unfinished] sleep 9
`, stderr)
}

func TestALateWordOnACallThatHasEndedShowsNoNewCall(t *testing.T) {
	const tool = `"id": "a", "mcpServer": "wiki", "mcpTool": "find"`
	_, stderr := shown(t, `"toolCall": {`+tool+`}`, `"toolCallUpdate": {`+tool+`, "status": "failed"}`, `"toolCallUpdate": {`+tool+`}`)
	assert.Equal(t, "[tool] wiki: find\n[tool failed] wiki: find\n", stderr)
}

func TestANewAttemptSaysWhyWithoutTheAgentsLog(t *testing.T) {
	_, stderr := shown(t,
		`"attemptEnded": {"cause": {"message": "it exited (signal: killed); its last lines of stderr:\nphase=one\nphase=two"}}`,
		`"attempt": 2, "attemptStarted": {}`)
	assert.Equal(t, "[attempt 2, after: it exited (signal: killed)]\n", stderr)
}

func TestWithASchemaAMessageComesBeforeTheCheckThatItFailed(t *testing.T) {
	_, stderr := shown(t, `"userMessage": {"options": {"schema": "{}"}}`,
		`"agentMessage": {"text": "Done."}`, `"checkEnded": {"check": "make", "exitCode": 2}`)
	assert.Equal(t, "[agent] Done.\n[check failed: make (exit status 2)]\n", stderr)
}

func TestTwoMessagesAreNeverGluedTogether(t *testing.T) {
	stdout, _ := shown(t,
		`"agentMessage": {"text": "I will ", "messageId": "1"}`, `"agentMessage": {"text": "look.", "messageId": "1"}`,
		`"agentMessage": {"text": "Here.\n", "messageId": "2"}`, `"toolCall": {"id": "a"}`, `"agentMessage": {"text": "Done."}`)
	assert.Equal(t, "I will look.\n\nHere.\n\nDone.", stdout)
}

func TestPlansAndNoticesStayOutOfTheReply(t *testing.T) {
	const plan = `"otherUpdate": {"kind": "plan", "json": "{\"entries\": [{\"content\": \"Test\", \"status\": \"pending\"}]}"}`
	stdout, stderr := shown(t, plan, plan,
		`"otherUpdate": {"kind": "notice", "notice": {"severity": "warning", "text": "Slow\u001b[2J\n[tool] fake"}}`,
		`"otherUpdate": {"kind": "unknown"}`)
	assert.Empty(t, stdout)
	assert.Equal(t, "[plan]\n  [pending] Test\n[warning] Slow\\u001b[2J\n  [tool] fake\n", stderr)
}

func TestADenialNamesTheCallAndTheRule(t *testing.T) {
	_, stderr := shown(t,
		`"permissionRequested": {"id": 4, "automatic": true, "toolCall": {"id": "a", "command": "git push -f"}}`,
		`"permissionResolved": {"id": 4, "outcome": "PERMISSION_OUTCOME_DENIED", "rule": "git push *"}`)
	assert.Equal(t, "[request 4 was denied by the rule 'git push *'] git push -f\n", stderr)
}

func TestARequestShowsAllThatWouldBeDone(t *testing.T) {
	var old strings.Builder
	for n := range 100_000 {
		fmt.Fprintf(&old, "line %d\n", n)
	}
	command := "echo " + strings.Repeat("x", 5000) + "\nrm -rf \x1b[2Jbuild"
	update, err := json.Marshal(map[string]any{
		"rawInput": map[string]string{"command": command, "reason": "It is stale.", "plan": "First this."},
		"content": []map[string]string{{
			"type": "diff", "path": "/long.txt", "oldText": old.String(), "newText": strings.Replace(old.String(), "line 4000\n", "CHANGED\n", 1),
		}},
	})
	require.NoError(t, err)
	request := &messages.PermissionRequested{Id: 4, ToolCall: &messages.ToolCall{Id: "a", Json: string(update)}}

	_, asked := shown(t, `"permissionRequested": `+protojson.Format(request))
	var listed bytes.Buffer
	a := newApp(nil, &listed, &listed)
	require.NoError(t, a.printSession(&messages.SessionInfo{Requests: []*messages.PermissionRequested{request}}, nil))
	require.NoError(t, a.Flush())

	for _, output := range []string{asked, listed.String()} {
		for _, want := range []string{strings.Repeat("x", 5000), `rm -rf \u001b[2Jbuild`, "It is stale.", "First this.", "/long.txt", "-line 4000\n", "+CHANGED\n"} {
			assert.Contains(t, output, want)
		}
		assert.NotContains(t, output, "line 3000")
	}
}

func TestARequestWithPathsShowsItsWholeTitle(t *testing.T) {
	title := strings.Repeat("ls; ", 100) + "rm -rf build"
	_, stderr := shown(t, `"permissionRequested": {"id": 4, "toolCall": {"id": "a", "kind": "execute", "paths": ["/src"], "title": "`+title+`"}}`)
	assert.Contains(t, stderr, "\n  title: "+title+"\n  paths: /src\n")
}

func TestARequestIsShownAgainIfItsCallThenSaysMore(t *testing.T) {
	_, stderr := shown(t,
		`"permissionRequested": {"id": 4, "toolCall": {"id": "a", "title": "Terminal"}}`,
		`"toolCall": {"id": "a", "command": "rm -rf build"}`,
		`"toolCallUpdate": {"id": "a", "status": "pending"}`,
		`"permissionResolved": {"id": 4, "outcome": "PERMISSION_OUTCOME_CANCELLED"}`)
	assert.Equal(t, 1, strings.Count(stderr, "[permission] rm -rf build\n  command: rm -rf build\n"), stderr)
	assert.Contains(t, stderr, "[request 4 was cancelled]")
}

func TestAFormIsFilledInAFieldAtATime(t *testing.T) {
	d := &questionDialog{chat.Form{Asked: &messages.QuestionAsked{Fields: []*messages.QuestionField{
		{Name: "db", Required: true}, {Name: "note"}, {Name: "tags", Type: "array"},
	}}}}
	assert.Nil(t, d.take(" "))
	assert.Regexp(t, "^db ", d.prompt(), "a required field cannot be skipped")
	assert.Nil(t, d.take("pg"))
	assert.Nil(t, d.take(""))
	assert.Regexp(t, "^tags ", d.prompt())
	assert.NotNil(t, d.take("a"))
	assert.Regexp(t, "^db ", d.prompt(), "a refused answer starts again")
	d.take("pg")
	d.take("")
	assert.Equal(t, []any{"a", "b c"}, d.Take(`a "b c"`).GetValues().AsMap()["tags"])
}
