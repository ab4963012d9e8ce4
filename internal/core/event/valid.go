package event

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/messages"
)

// MendText replaces invalid UTF-8 in a message's strings with U+FFFD, since protobuf
// refuses to encode it. It writes only to a message that has any. Maps are left alone.
func MendText(message proto.Message) {
	if e, ok := message.(*messages.Event); ok {
		if texts, plain := plainTexts(e); plain && !slices.ContainsFunc(texts[:], invalid) {
			return
		}
	}
	if block, ok := message.(*messages.Content); ok && block.GetText() != "" && !invalid(block.GetText()) {
		return
	}
	mend(message.ProtoReflect())
}

func invalid(text string) bool { return !utf8.ValidString(text) }

// plainTexts returns the fields of a payload that holds nothing but text. Those are the ones that
// come in floods, where reflection would take a quarter of the runtime's time.
func plainTexts(e *messages.Event) (texts [5]string, plain bool) {
	if call := cmp.Or(e.GetToolCall(), e.GetToolCallUpdate()); call != nil && !typed(call) {
		return [5]string{call.GetId(), call.GetTitle(), call.GetKind(), call.GetStatus(), call.GetJson()}, true
	}
	if said := cmp.Or(e.GetAgentMessage(), e.GetAgentThought()); said != nil && said.GetContent() == nil {
		return [5]string{said.GetText(), said.GetMessageId()}, true
	}
	return texts, false
}

// typed reports whether a provider has filled in any of a call's other texts.
func typed(call *messages.ToolCall) bool {
	return len(call.GetCommand())+len(call.GetDirectory())+len(call.GetPaths())+len(call.GetDiffs())+len(call.GetOutput())+len(call.GetInput())+
		len(call.GetMcpServer())+len(call.GetMcpTool())+len(call.GetReason())+len(call.GetPlan())+len(call.GetSteps()) > 0
}

func mend(message protoreflect.Message) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap():
		case field.IsList():
			list := value.List()
			for i := range list.Len() {
				if mended, changed := mendValue(field, list.Get(i)); changed {
					list.Set(i, mended)
				}
			}
		default:
			if mended, changed := mendValue(field, value); changed {
				message.Set(field, mended)
			}
		}
		return true
	})
}

func mendValue(field protoreflect.FieldDescriptor, value protoreflect.Value) (protoreflect.Value, bool) {
	switch {
	case field.Kind() == protoreflect.MessageKind:
		mend(value.Message())
	case field.Kind() == protoreflect.StringKind && !utf8.ValidString(value.String()):
		return protoreflect.ValueOfString(strings.ToValidUTF8(value.String(), "\uFFFD")), true
	}
	return value, false
}
