package fakemodel

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func turnOf(system string, tools ...object) string {
	return encode(object{"model": "m", "instructions": system, "tools": tools})
}

func TestOneScriptPlaysOnWhicheverAgentAsks(t *testing.T) {
	s := &Server{}
	s.Script(Edit("/a", "old", "new"), Edit("/a", "old", "new"), Background("make"), Run("make"))
	reply := func(body string) string { return post(t.Context(), s, "/v1/responses", body).Body.String() }

	assert.Contains(t, reply(turnOf("You are Codex.", object{"type": "custom", "name": "apply_patch"})), `File: /a\n@@\n-old\n+new\n`)
	opencode := turnOf("You are opencode.", object{"type": "function", "name": "edit"})
	assert.Contains(t, reply(opencode), `\"oldString\":\"old\"`)
	assert.Contains(t, reply(opencode), "There is no tool for this step on opencode.")
	assert.Contains(t, reply(turnOf("You are new.", object{"type": "function", "name": "bash"})), "no agent whose tools I know")
}

func TestCodexAskingForATitleIsNoTurn(t *testing.T) {
	const input = `"input":[{"type":"additional_tools","tools":[{"type":"custom","name":"exec"}]},{"role":"developer","content":"rules"},{"role":"user"}]`
	s := &Server{}
	post(t.Context(), s, "/v1/responses", `{"text":{"format":{"schema":{}}},`+input+`}`)
	require.Empty(t, s.Turns())

	post(t.Context(), s, "/v1/responses", `{`+input+`}`)
	require.Len(t, s.Turns(), 1)
	assert.Contains(t, s.Turns()[0].System, "rules")
	assert.Len(t, s.Turns()[0].Messages, 1)
}
