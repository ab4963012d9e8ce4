package server

import (
	"encoding/binary"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// hugeText is the size from which a text is sent from the event that holds it, and not from a copy.
const hugeText = 1 << 20

// encoded is some bytes, and then a text.
type encoded struct {
	head []byte
	text string
}

func (e encoded) size() int { return len(e.head) + len(e.text) }

func (e encoded) writeTo(w io.Writer) error {
	if _, err := w.Write(e.head); err != nil || e.text == "" {
		return err
	}
	// A writer that takes no strings would be given a copy of the whole.
	buffer := make([]byte, 32<<10)
	for text := e.text; text != ""; {
		n := copy(buffer, text)
		if _, err := w.Write(buffer[:n]); err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}

// within returns the encoding as a field that follows some bytes.
func (e encoded) within(before []byte, field protowire.Number) encoded {
	before = binary.AppendUvarint(protowire.AppendTag(before, field, protowire.BytesType), uint64(e.size()))
	return encoded{append(before, e.head...), e.text}
}

// textLast encodes a message with a huge text at the end, as fields may come in any order. It reports false if there is none.
func textLast(message protoreflect.Message) (_ encoded, ok bool) {
	var (
		last  protoreflect.FieldDescriptor
		inner encoded
	)
	others := message.New()
	others.SetUnknown(message.GetUnknown())
	for field, value := range message.Range {
		switch single := last == nil && field.Cardinality() != protoreflect.Repeated; {
		case single && field.Kind() == protoreflect.StringKind && len(value.String()) >= hugeText:
			last, inner = field, encoded{text: value.String()}
		case single && field.Kind() == protoreflect.MessageKind:
			if inner, ok = textLast(value.Message()); ok {
				last = field
			}
		}
		if field != last {
			others.Set(field, value)
		}
	}
	if last == nil {
		return encoded{}, false
	}
	head, err := proto.Marshal(others.Interface())
	return inner.within(head, last.Number()), err == nil
}
