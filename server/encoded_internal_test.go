package server

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

func TestAHugeTextIsSentWithoutACopy(t *testing.T) {
	text := strings.Repeat("é", hugeText)
	call := &messages.ToolCall{Id: "1", Json: text, Output: "end", Paths: []string{"a", "b"}}
	events := []*messages.Event{{Seq: 7, Run: 3, Time: timestamppb.Now(), Payload: &messages.Event_ToolCall{ToolCall: call}}}
	frame, err := form{}.frame(events, event.Size(events))
	require.NoError(t, err)
	require.Less(t, cap(frame.head), 1<<10)

	var sent bytes.Buffer
	require.NoError(t, frame.writeTo(&sent))
	require.EqualValues(t, sent.Len()-5, binary.BigEndian.Uint32(sent.Bytes()[1:]))
	var got messages.WatchResponse
	require.NoError(t, proto.Unmarshal(sent.Bytes()[5:], &got))
	require.True(t, proto.Equal(&messages.WatchResponse{Events: events}, &got))
}
