package rows

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
)

// fill gives a field of any kind a value.
func fill(m protoreflect.Message, field protoreflect.FieldDescriptor) {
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

func TestAToolCallIsEncodedAsProtobufWouldWhicheverFieldIsSet(t *testing.T) {
	for _, update := range []bool{false, true} {
		for target := range 2 {
			for i := 0; ; i++ {
				call := &messages.ToolCall{Id: "1"}
				e := &messages.Event{Time: &timestamppb.Timestamp{Seconds: -5, Nanos: 999_999_999}, Payload: &messages.Event_ToolCall{ToolCall: call}}
				if update {
					e.Payload = &messages.Event_ToolCallUpdate{ToolCallUpdate: call}
				}
				m := []protoreflect.Message{call.ProtoReflect(), e.ProtoReflect()}[target]
				if i == m.Descriptor().Fields().Len() {
					break
				}
				field := m.Descriptor().Fields().Get(i)
				fill(m, field)

				got, err := Pack("s", []*messages.Event{e})

				require.NoError(t, err)
				want, _ := proto.Marshal(e)
				require.Equal(t, Seal("s", protowire.AppendBytes(nil, want)), got[0].Data, field.FullName())
			}
		}
	}
}

func TestAToolCallThatIsNotTextIsRefused(t *testing.T) {
	_, err := Pack("s", []*messages.Event{{Time: timestamppb.Now(), Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Title: "\xff"}}}})
	require.Error(t, err)
}
