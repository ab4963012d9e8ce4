package testkit_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// t stands for the argument of a test function.
var t *testing.T

// A stop that arrives while a lost native session is being replaced leaves no trace of the replacement.
func Example() {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	k.Agent.ForgetSessions()
	creating := k.Agent.Hold(testkit.NewSession)

	run := s.Prompt("go on")
	creating.Reached()
	s.Stop()
	creating.Release()

	run.RequireInterrupted()
	s.RequireNo(&messages.HandoffRecorded{}, &messages.TransferRecorded{})
}

// A scripted turn asks for permission, and the test answers as a client would.
func ExampleAgent_Next() {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	k.Agent.Next(testkit.Prompt, testkit.Ask("execute", "go test"), testkit.CallTool("execute", "go test"))

	run := s.Prompt("run the tests")
	request := s.Expect(&messages.PermissionRequested{})
	require.NoError(t, s.Permit(k.Context(), request.GetSeq(), true))

	s.Expect(&messages.ToolCall{Title: "go test"})
	run.RequireCompleted()
}

func ExampleRunScripts() {
	testkit.RunScripts(t, "testdata/*.txt")
}
