package agentruntime_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestAProvidersOwnTypedFieldsReachClientsAsValidText(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	k.Agent.Next(testkit.Prompt, testkit.Send(&messages.ToolCall{Id: "1", Command: "cat a", Output: "\xff"}))
	s.Prompt("hello").RequireCompleted()
	s.Expect(&messages.ToolCall{Command: "cat a", Output: "\uFFFD"})
}

func TestClientsGetTypedWorkThatIsNotStoredOrExported(t *testing.T) {
	k := testkit.New(t)
	s := liveSession(k)
	call := &messages.ToolCall{Id: "1", Title: "Terminal", Json: `{"rawInput":{"command":["bash","-lc","make check"]}}`}
	k.Agent.Next(testkit.Prompt, testkit.Say("I will look."), testkit.Send(call), testkit.Say("All is well."))
	run := s.Run(s.Prompt("hello").ID())

	var commands []string
	for event, err := range run.Events(k.Context()) {
		require.NoError(t, err)
		if call := event.GetToolCall(); call != nil {
			commands = append(commands, call.GetCommand())
		}
	}
	require.Equal(t, []string{"make check"}, commands)

	result, err := run.Wait(k.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"I will look.\n\nAll is well.", "All is well."}, []string{result.Reply, result.Final})

	var export strings.Builder
	require.NoError(t, s.Export(k.Context(), &export))
	require.Equal(t, 1, strings.Count(export.String(), "make check"))
}
