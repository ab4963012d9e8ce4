package acp

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// The file holds errors as five of the known agents sent them, against a fake model. Their meanings are model-labelled.
func TestRealAgentsErrorsAreClassified(t *testing.T) {
	data, err := os.ReadFile("testdata/agent-errors.jsonl")
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	require.Len(t, lines, 22)
	for _, line := range lines {
		c := gjson.Parse(line)
		got := classify(readError(c.Get("error")), c.Get("method").Str, nil)
		assert.Equal(t, "FAILURE_CODE_"+strings.ToUpper(c.Get("model_label").Str), got.String(), line)
	}
}

func TestOnlyWhatAnErrorSaysDecidesItsKind(t *testing.T) {
	const load, prompt = "session/load", "session/prompt"
	own := map[messages.FailureCode][]string{fault.UsageLimit: {"Out Of Cheese", ""}, fault.ResumeFailed: {"amnesia"}}
	for _, c := range []struct {
		method  string
		code    int64
		message string
		want    messages.FailureCode
	}{
		{load, -32601, "Method not found", fault.ResumeFailed},
		{load, -32603, "No previous sessions found for this project.", fault.ResumeFailed},
		{load, -32603, "Session 'a-429-b' not found", fault.ResumeFailed},
		{load, -32603, "Session is IN USE by another process", fault.AgentUnavailable},
		{load, -32603, "MCP command not found in user config", fault.AgentError},
		{load, -32000, "Authentication required", fault.LoginNeeded},
		{load, -32603, "amnesia", fault.ResumeFailed},
		{prompt, -32603, "amnesia", fault.ResumeFailed},
		{prompt, -32002, "Resource not found", fault.ResumeFailed},
		{prompt, -32602, "Session not found: 1a32", fault.ResumeFailed},
		{prompt, -32603, "the model said: resource not found", fault.AgentError},
		{prompt, -32603, "OpenCode service failure", fault.AgentError},
		{prompt, -32601, "Method not found", fault.AgentError},
		{"session/new", -32002, "amnesia", fault.AgentError},
		{prompt, -32000, "out of cheese", fault.UsageLimit},
		{prompt, -32603, "You've hit your usage limit.", fault.UsageLimit},
		{prompt, -32603, "request failed with status code 429", fault.UsageLimit},
		{prompt, -32603, "Internal error: You've hit your session limit, which resets at 9am", fault.UsageLimit},
		{prompt, -32603, "5-hour limit reached", fault.UsageLimit},
		{prompt, -32603, "You're out of extra usage", fault.UsageLimit},
		{prompt, -32603, "You have reached your premium request allowance", fault.UsageLimit},
		{prompt, -32603, "402 Payment Required", fault.UsageLimit},
		{prompt, -32603, "the recursion limit was reached", fault.AgentError},
		{prompt, -32603, "HTTP 401: go away", fault.LoginNeeded},
		{prompt, -32603, "error 429-ab in request req_401, error 4290, error: 429,000 rows, line 401", fault.AgentError},
		{prompt, -32603, "429 tokens were wasted", fault.AgentError},
		{prompt, -32603, "write failed: disk quota exceeded", fault.AgentError},
		{"session/set_config_option", -32602, "Invalid value for context_window", fault.AgentError},
	} {
		assert.Equal(t, c.want, classify(&agentError{code: c.code, texts: []string{c.message}}, c.method, own), c.message)
	}
}

func TestErrorKeepsTheAgentsWordsButNoSecret(t *testing.T) {
	c := newConn(Agent{Name: "mine", Command: []string{"codex-acp"}, Env: []string{"OPENAI_API_KEY=sk-12345"}}, driver.Spec{Cwd: t.TempDir()}, driver.Host{})
	err := c.agentFailure("session/prompt", gjson.Parse(`{"code":-32603,"message":"Internal error","data":{"a":["Incorrect API key: sk-12345"]}}`))
	require.ErrorIs(t, err, fault.LoginNeeded)
	require.EqualError(t, err, "mine needs you to log in: Internal error (Incorrect API key: [redacted])\nto log in, run `codex login`, or set OPENAI_API_KEY")

	err = c.agentFailure("session/prompt", gjson.Parse(`{"message":"`+strings.Repeat("é", 1<<20)+`"}`))
	require.Less(t, len(err.Error()), shownBytes+100)
}

func TestSecretsAreHiddenAndTheRestStaysReadable(t *testing.T) {
	folder := t.TempDir()
	c := newConn(Agent{Command: []string{"a"}, Env: []string{
		"PATH=/usr/bin", "USER=root", "DEBUG=true", "MY_FLAG=1", "WORKSPACE=" + folder, "MY_SECRET=abc", "COLOUR=hunter2", "WORD=read",
		"A=overlapping-one", "B=one-overlapping", "PEM=first line of it\nsecond line of it", "DB=postgres://me:pass-word@db/x", `ODD=say "cheese"`,
	}}, driver.Spec{MCPServers: []driver.MCPServer{{
		URL: "https://mcp.test/?key=in-the-query", Env: map[string]string{"BLAND": "mcp-value"}, Headers: map[string]string{"Authorization": "Bearer bare-token"},
	}}}, driver.Host{})
	for text, want := range map[string]string{
		"root ran /usr/bin/x in " + folder + ": true, 1": "root ran /usr/bin/x in " + folder + ": true, 1",
		"abc hunter2 already read":                       "[redacted] [redacted] already [redacted]",
		"overlapping-one-overlapping.":                   "[redacted].",
		"second line of it, pass-word":                   "[redacted], [redacted]",
		`{"v":"say \"cheese\""}`:                         `{"v":"[redacted]"}`,
		"mcp-\x1b[31mvalue\x07 bare-token in-the-query":  "[redacted] [redacted] [redacted]",
	} {
		assert.Equal(t, want, c.redactor().clean(text))
	}
}
