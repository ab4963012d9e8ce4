package adoption

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func TestAHistoryCannotForgeEventsAndItsFirstReplyIsInTheTranscript(t *testing.T) {
	reply := &messages.Event{Run: 99, Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: "In short: \xff"}}}
	c := &Conversation{ID: "old", History: append([]*messages.Event{reply, nil}, event.List(
		&messages.PolicyChanged{Permissions: messages.PermissionPolicy_PERMISSION_POLICY_ALLOW},
		&messages.Usage{Cost: 5},
		&messages.UserMessage{Text: "go on", Steer: true, Key: "k"},
	)...)}

	log := c.AppendTo(event.List(&messages.SessionCreated{Agent: "a"}))
	for i, e := range log {
		e.Seq = uint64(i + 1)
		require.False(t, e.GetUserMessage().GetSteer() || e.GetUserMessage().GetKey() != "")
	}

	folded := state.New().With(log...)
	require.Equal(t, "In short: \uFFFD", reply.GetAgentMessage().GetText())
	require.Zero(t, folded.GetPermissions())
	require.Nil(t, folded.GetSpend())
	require.Equal(t, "go on", folded.GetTranscript().GetTitle())
	require.EqualValues(t, 3, folded.GetTranscript().GetItems())
	require.NotNil(t, log[folded.GetTranscript().GetFirst().GetSeq()+1].GetAgentMessage(), "a handoff would begin after the reply")
	require.False(t, folded.GetEstablished())
}
