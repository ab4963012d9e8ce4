package rows

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestSkimmingDecodesOnlyWhatIsSpoken(t *testing.T) {
	huge, now := strings.Repeat("x", 2*skimBytes), timestamppb.Now()
	call := func(seq uint64, json string) *messages.Event {
		return &messages.Event{Seq: seq, Time: now, Run: 1, Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Json: json}}}
	}
	said := &messages.Event{Seq: 3, Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: huge}}}
	packed, err := Pack("s", []*messages.Event{call(1, huge), call(2, huge[:largeEvent]), said})
	require.NoError(t, err)
	require.Len(t, packed, 3)

	page := NewPage("s", store.Range{}, 3)
	require.True(t, page.Skim(packed[0]))
	for _, row := range packed[1:] {
		require.False(t, page.Skim(row))
		require.NoError(t, page.Add(row))
	}
	events, err := page.Finish()
	require.NoError(t, err)
	for _, e := range events[:2] {
		require.True(t, proto.Equal(&messages.Event{Payload: call(0, "").GetPayload()}, e))
	}
	require.True(t, proto.Equal(said, events[2]))
}
