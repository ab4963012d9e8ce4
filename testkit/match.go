package testkit

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/messages"
)

// asEvent wraps a payload in an event. A type that two payloads share is the first of them.
func asEvent(message proto.Message) *messages.Event {
	if event, ok := message.(*messages.Event); ok {
		return event
	}
	event, payload := &messages.Event{}, message.ProtoReflect()
	fields := event.ProtoReflect().Descriptor().Oneofs().ByName("payload").Fields()
	for i := range fields.Len() {
		if fields.Get(i).Message() == payload.Descriptor() {
			event.ProtoReflect().Set(fields.Get(i), protoreflect.ValueOfMessage(payload))
			return event
		}
	}
	panic(fmt.Sprintf("testkit: %T is neither an event nor the payload of one", message))
}

func matching(events []*messages.Event, patterns ...proto.Message) []*messages.Event {
	return slices.DeleteFunc(slices.Clone(events), func(event *messages.Event) bool {
		return !slices.ContainsFunc(patterns, func(pattern proto.Message) bool { return matches(asEvent(pattern), event) })
	})
}

func matches(pattern, message proto.Message) bool {
	got, ok := message.ProtoReflect(), true
	pattern.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, want protoreflect.Value) bool {
		ok = got.Has(field) && valueMatches(want, got.Get(field))
		return ok
	})
	return ok
}

func valueMatches(want, got protoreflect.Value) bool {
	switch want := want.Interface().(type) {
	case protoreflect.Message:
		return matches(want.Interface(), got.Message().Interface())
	case protoreflect.List:
		ok := want.Len() == got.List().Len()
		for i := 0; ok && i < want.Len(); i++ {
			ok = valueMatches(want.Get(i), got.List().Get(i))
		}
		return ok
	case protoreflect.Map:
		ok := true
		want.Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
			ok = got.Map().Has(key) && valueMatches(value, got.Map().Get(key))
			return ok
		})
		return ok
	}
	return want.Equal(got)
}

func describe(event *messages.Event) string {
	event = proto.CloneOf(event)
	event.Time = nil
	return fmt.Sprintf("%.400s", prototext.MarshalOptions{}.Format(event))
}

// describeLog shows the end of a log, with a line where the test has read up to.
func describeLog(events []*messages.Event, cursor uint64) string {
	const shown = 200
	var text strings.Builder
	for _, event := range events[max(0, len(events)-shown):] {
		text.WriteString("  " + describe(event) + "\n")
		if event.GetSeq() == cursor {
			text.WriteString("  ---- looked from here ----\n")
		}
	}
	return text.String()
}
