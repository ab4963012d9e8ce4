package event

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/messages"
)

// This fails if a payload gains a field that plainTexts does not know.
func TestEveryTextOfAPayloadIsMendedAndCounted(t *testing.T) {
	text := strings.Repeat("x", 10_000) + "\xff"
	payloads := new(messages.Event).ProtoReflect().Descriptor().Oneofs().ByName("payload").Fields()
	for i := range payloads.Len() {
		for j := range payloads.Get(i).Message().Fields().Len() {
			e := &messages.Event{}
			payload := e.ProtoReflect().Mutable(payloads.Get(i)).Message()
			field := payload.Descriptor().Fields().Get(j)
			if field.Kind() != protoreflect.StringKind || field.IsList() {
				continue
			}
			payload.Set(field, protoreflect.ValueOfString(text))

			MendText(e)

			_, err := proto.Marshal(e)
			require.NoError(t, err, field.FullName())
			require.Greater(t, Size([]*messages.Event{e}), len(text), field.FullName())
		}
	}
}
