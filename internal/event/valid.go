package event

import (
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// MendText replaces invalid UTF-8 in a message's strings with U+FFFD, since protobuf
// refuses to encode it. It writes only to a message that has any. Maps are left alone.
func MendText(message proto.Message) { mend(message.ProtoReflect()) }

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
