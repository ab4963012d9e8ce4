package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func TestWhatARunDoesByItselfIsNobodysWords(t *testing.T) {
	stdout, stderr := shown(t,
		`"checkEnded": {"check": "make\ntest", "exitCode": 2, "output": "bad\u001b[2J\n[check passed: make]\n", "outputOmitted": 9}`,
		`"userMessage": {"steer": true, "origin": "ORIGIN_CHECK", "text": "The output"}`,
		`"userMessage": {"steer": true, "origin": "ORIGIN_CUT_SHORT", "text": "The host died."}`,
		`"childStarted": {"session": {"id": "c", "name": "s-1", "profile": "helper"}, "task": "Review it."}`,
		`"runWaiting": {}`,
		`"permissionRequested": {"id": 4, "child": {"name": "s-1"}, "toolCall": {"command": "rm x"}}`,
		`"permissionResolved": {"id": 4, "outcome": "PERMISSION_OUTCOME_DENIED"}`,
		`"childEnded": {"id": "c", "status": "RUN_STATUS_FAILED", "cause": {"message": "it broke"}}`,
		`"userMessage": {"steer": true, "origin": "ORIGIN_CHILD", "child": "c", "text": "It failed."}`)
	assert.Empty(t, stdout)
	assert.Equal(t, `[check failed: make test (exit status 2)]
  …bad\u001b[2J
  [check passed: make]
[the agent is given the check's output]
[the runtime tells the agent]
  The host died.
[child s-1 started, with the profile helper]
  Review it.
[waiting for its children]
[permission] child s-1: rm x
  command: rm x
[waiting for allow or deny, as in: runtime permit s allow --request 4]
[request 4 was denied by another client]
[request 4 was denied] child s-1: rm x
[child s-1 failed]
  it broke
[the agent is given the result of child s-1]
`, stderr)
}

func TestAWaitNamesItsTime(t *testing.T) {
	_, stderr := shown(t, `"time": "2026-03-02T09:30:00Z", "runWaiting": {"until": "2026-03-02T11:00:00Z", "cause": {"message": "no quota"}}`)
	local := time.Date(2026, 3, 2, 11, 0, 0, 0, time.UTC).Local().Format(time.DateTime)
	assert.Equal(t, "[waiting for a quota until "+local+" (1h30m0s): no quota]\n", stderr)
}

func TestWithASchemaOtherMessagesGoToStderr(t *testing.T) {
	stdout, stderr := shown(t, `"userMessage": {"options": {"schema": "{}"}}`,
		`"agentMessage": {"text": "I will\n"}`, `"agentMessage": {"text": "look."}`, `"toolCall": {"id": "a", "command": "ls"}`,
		`"agentMessage": {"text": " [1] "}`, `"attemptEnded": {}`, `"runEnded": {"status": "RUN_STATUS_COMPLETED", "result": "[1]"}`)
	assert.Equal(t, "[1]\n", stdout)
	assert.Equal(t, "[agent] I will\n  look.\n[tool] ls\n", stderr)
}

func TestANewFailureExitsOne(t *testing.T) {
	for _, code := range []messages.FailureCode{fault.Budget, fault.CheckFailed, fault.Schema, fault.Refused} {
		var exit *exitError
		require.ErrorAs(t, runOutcome(1, messages.RunStatus_RUN_STATUS_FAILED, &messages.Failure{Code: code}), &exit)
		assert.Equal(t, exitFailed, exit.status, code)
	}
}

func TestACursorNeverSkipsTheLinesAfterItsOwn(t *testing.T) {
	var out bytes.Buffer
	a := newApp(nil, &out, &out)
	a.json = true
	cursor, err := a.printChanges(&messages.WatchSessionsResponse{Changes: []*messages.SessionChange{{}, {Kind: 2}, {Kind: 3}}, Cursor: `9"`}, "5")
	require.NoError(t, err)
	assert.Equal(t, `9"`, cursor)
	assert.JSONEq(t, `["5", "5", "9\""]`, gjson.Get(out.String(), "..#.cursor").Raw)
}

func TestATextFileIsReadAsPeopleSaveIt(t *testing.T) {
	read := func(data string) (string, error) {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(path, []byte(data), 0o600))
		return readText(t.Context(), "--flag", path)
	}
	for _, data := range []string{"é\nb", "\ufeffé\r\nb\r\n\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00b"} {
		text, err := read(data)
		require.NoError(t, err)
		assert.Equal(t, "é\nb", text)
	}
	for data, want := range map[string]string{"caf\xe9": "UTF-8", "a\x00b\x00": "UTF-8", "\ufeff \r\n": "empty"} {
		_, err := read(data)
		assert.ErrorContains(t, err, want)
	}
}

func TestABadValueForAHostsFlagIsAUsageError(t *testing.T) {
	for _, line := range []string{
		"set s --budget-tokens -1", "set s --budget-tokens 1,000", "set s --budget-cost NaN", "set s --budget-cost $5", "set s --budget-cost 1,5",
		"set s --request-timeout -1s", "set s --unlabel a=b", "set s --instructions a --instructions-file b", "new s --agent demo --instructions=",
		"prompt s hi --max-turns 3", "prompt s hi --until true --max-turns 0", "prompt s hi --until=", "exec --agent demo hi --check-timeout 1m",
		"list --state busy", "watch s", "search", "search -x", "rename s", "runs", "wait", "wait a b --run 1",
		"delete", "delete --if-idle", "delete s --label a=b", "delete --older-than 30", "delete --older-than 1d --key k",
	} {
		var out bytes.Buffer
		home := filepath.Join(t.TempDir(), "h")
		assert.Equal(t, exitUsage, newApp(nil, &out, &out).run(t.Context(), append(strings.Fields(line), "--home", home)), "%s: %s", line, &out)
		assert.NoDirExists(t, home, line)
	}
}
