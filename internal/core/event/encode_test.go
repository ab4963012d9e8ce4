package event

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
)

// setField gives a field of any kind a value.
func setField(m protoreflect.Message, field protoreflect.FieldDescriptor) {
	values := map[protoreflect.Kind]any{
		protoreflect.StringKind: strings.Repeat("é", 100), protoreflect.BoolKind: true,
		protoreflect.Uint64Kind: uint64(1 << 40), protoreflect.Uint32Kind: uint32(300), protoreflect.Int32Kind: int32(-1),
	}
	switch {
	case field.IsList():
		m.Mutable(field).List().Append(m.Mutable(field).List().NewElement())
	case field.Message() != nil:
		m.Mutable(field)
	default:
		m.Set(field, protoreflect.ValueOf(values[field.Kind()]))
	}
}

func smallEvents() []*messages.Event {
	early := &timestamppb.Timestamp{Seconds: -5, Nanos: 999_999_999}
	return []*messages.Event{
		{Time: early, Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Id: "1"}}},
		{Seq: 200, Run: 3, Attempt: 1, Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{Id: "1", Json: "{}"}}},
		{Time: early, Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: "hello", MessageId: "m"}}},
		{Time: &timestamppb.Timestamp{}, Payload: &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{}}},
	}
}

// variants returns the small events with each field of theirs and of their payloads set, and with an unknown one.
func variants() (all []*messages.Event) {
	whole := func(e *messages.Event) protoreflect.Message { return e.ProtoReflect() }
	payload := func(e *messages.Event) protoreflect.Message {
		return whole(e).Get(whole(e).WhichOneof(oneof())).Message()
	}
	for _, small := range smallEvents() {
		for _, part := range []func(*messages.Event) protoreflect.Message{whole, payload} {
			fields := part(small).Descriptor().Fields()
			for i := range fields.Len() {
				e := proto.CloneOf(small)
				setField(part(e), fields.Get(i))
				all = append(all, e)
			}
			e := proto.CloneOf(small)
			part(e).SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 999, protowire.VarintType), 1))
			all = append(all, e)
		}
	}
	return all
}

func TestAnEventIsEncodedAsProtobufWouldWhicheverFieldIsSet(t *testing.T) {
	for _, e := range variants() {
		got, err := Append([]byte("before"), e)

		require.NoError(t, err)
		want, _ := proto.Marshal(e)
		require.Equal(t, protowire.AppendBytes([]byte("before"), want), got, "%v", e)
	}
}

func TestASmallEventIsDecodedInTwoAllocations(t *testing.T) {
	for _, e := range smallEvents() {
		data, _ := protowire.ConsumeBytes(AppendSmall(nil, e))
		require.NotEmpty(t, data)
		require.LessOrEqual(t, testing.AllocsPerRun(10, func() { _, _ = Decode(data) }), 2.0)
	}
}

func TestAnEventThatIsNotTextIsRefused(t *testing.T) {
	_, err := Append(nil, &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Title: "\xff"}}})
	require.Error(t, err)
}

func decodesAsProtobuf(t *testing.T, data []byte) {
	want := new(messages.Event)
	wantErr := proto.Unmarshal(data, want)
	got, err := Decode(data)
	require.Equal(t, wantErr == nil, err == nil, "%q", data)
	require.True(t, err != nil || proto.Equal(want, got), "%q", data)
}

func TestADamagedEventIsDecodedAsProtobufWould(t *testing.T) {
	ended := &messages.Event{Seq: 9, Run: 3, Payload: &messages.Event_RunEnded{RunEnded: &messages.RunEnded{Cause: &messages.Failure{Message: "no"}}}}
	for _, e := range append(smallEvents(), ended) {
		data, _ := proto.Marshal(e)
		for at := range data {
			decodesAsProtobuf(t, data[:at])
			damaged := []byte(string(data))
			for value := range 256 {
				damaged[at] = byte(value)
				decodesAsProtobuf(t, damaged)
			}
		}
	}
}

func TestEveryKindIsDecodedWithoutProtobufsWorkOnTheWholeEvent(t *testing.T) {
	for _, want := range variants() {
		data, _ := proto.Marshal(want)
		if got := decodeInOrder(data); len(want.ProtoReflect().GetUnknown()) == 0 {
			require.True(t, proto.Equal(want, got), "%v", want)
		}
		decodesAsProtobuf(t, data)
	}
}

func TestAPayloadMayBeAsDeepAsProtobufAllows(t *testing.T) {
	value, accepted := structpb.NewBoolValue(true), map[bool]bool{}
	for lists := range protowire.DefaultRecursionLimit / 2 {
		if lists > protowire.DefaultRecursionLimit/2-5 {
			data, err := proto.Marshal(List(&messages.QuestionAnswered{Values: &structpb.Struct{Fields: map[string]*structpb.Value{"a": value}}})[0])
			require.NoError(t, err)
			_, err = Decode(data)
			require.Equal(t, proto.Unmarshal(data, new(messages.Event)) == nil, err == nil, "%d lists", lists)
			accepted[err == nil] = true
		}
		value = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{value}})
	}
	require.Len(t, accepted, 2, "the limit lies among these depths")
}

func FuzzDecode(f *testing.F) {
	for _, e := range variants() {
		data, _ := proto.Marshal(e)
		f.Add(data)
	}
	f.Fuzz(decodesAsProtobuf)
}

func TestAStandInHasItsEventsKind(t *testing.T) {
	var kinds []string
	for i := range oneof().Fields().Len() {
		e := &messages.Event{Seq: 7, Time: timestamppb.Now(), Run: 3, Attempt: 1}
		e.ProtoReflect().Mutable(oneof().Fields().Get(i))
		data, err := proto.Marshal(e)
		require.NoError(t, err)
		if standIn := StandIn(data); standIn != nil {
			require.Equal(t, Name(e), Name(standIn))
			kinds = append(kinds, Name(e))
		}
	}
	require.ElementsMatch(t, []string{"agent_thought", "tool_call", "tool_call_update", "other_update"}, kinds)
}
