package state

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

func TestARequestThatOvertookItsCallGainsWhatItLacks(t *testing.T) {
	asked := New().With(event.List(&messages.PermissionRequested{ToolCall: &messages.ToolCall{Id: "1", Title: "Own"}})...)
	later := asked
	for _, call := range []*messages.ToolCall{{Id: "2", Reason: "another call's"}, {Id: "1", Title: "Terminal", Json: `{"rawInput":{"command":"make"}}`}} {
		later = later.With(&messages.Event{Payload: &messages.Event_ToolCall{ToolCall: call}})
	}
	call := later.GetRequests()[0].GetToolCall()
	require.Equal(t, []string{"Own", "make", ""}, []string{call.GetTitle(), call.GetCommand(), call.GetReason()})
	require.Empty(t, asked.GetRequests()[0].GetToolCall().GetCommand(), "the earlier state is unchanged")
}
