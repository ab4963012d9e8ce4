package acp

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func TestFaultOfTheServiceIsToldFromALockAndFromASpoiltHistory(t *testing.T) {
	const load, prompt = "session/load", "session/prompt"
	conn := newConn(Agent{Command: []string{"mine"}}, driver.Spec{Cwd: t.TempDir()}, driver.Host{})
	for _, c := range []struct {
		method, failure string
		code            messages.FailureCode
		service         bool
	}{
		{prompt, `{"message":"API Error: 529 Overloaded"}`, fault.AgentUnavailable, true},
		{prompt, `{"code":503,"message":"later"}`, fault.AgentUnavailable, true},
		{prompt, `{"message":"Internal error","data":{"http_status_code":502}}`, fault.AgentError, true},
		{prompt, `{"message":"Internal error: 500 something broke"}`, fault.AgentError, true},
		{prompt, `{"message":"Internal error: Connection error."}`, fault.AgentError, true},
		{prompt, `{"message":"stream disconnected before completion"}`, fault.AgentError, true},
		{prompt, `{"message":"Request timed out"}`, fault.AgentUnavailable, true},
		{prompt, `{"message":"The server is busy"}`, fault.AgentUnavailable, true},
		{load, `{"message":"getaddrinfo ENOTFOUND api.test"}`, fault.AgentError, true},
		{load, `{"message":"Session is in use"}`, fault.AgentUnavailable, false},
		{load, `{"message":"reading the session timed out"}`, fault.AgentUnavailable, false},
		{prompt, `{"message":"timed out waiting for the lock"}`, fault.AgentUnavailable, false},
		{prompt, `{"message":"Internal error: 400 invalid_request_error: message 503 says connection refused"}`, fault.AgentError, false},
		{prompt, `{"code":-32603,"message":"Internal error","data":{"details":"the engine ended with status 143"}}`, fault.AgentError, false},
	} {
		err := fmt.Errorf("wrapped: %w", conn.agentFailure(c.method, gjson.Parse(c.failure)))
		got := fault.Reword(fault.From(err, fault.Internal), "in other words")
		assert.Equal(t, c.code, got.GetCode(), c.failure)
		assert.Equal(t, c.service, got.GetServiceFault(), c.failure)
	}
}
