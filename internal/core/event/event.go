// Package event wraps payloads in events, and says what each kind of event means.
package event

import (
	"fmt"
	"reflect"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentruntime/agentruntime/messages"
)

// List returns an event for each payload. They belong to no run, and have no number yet.
func List(payloads ...proto.Message) []*messages.Event {
	events := make([]*messages.Event, len(payloads))
	for i, payload := range payloads {
		events[i] = wrap(payload)
	}
	return events
}

// In gives the events to an attempt of a run, or with attempt zero to the run as a whole.
func In(run uint64, attempt uint32, events []*messages.Event) []*messages.Event {
	for _, e := range events {
		e.Run, e.Attempt = run, attempt
	}
	return events
}

// Message returns the payload that stores a user's blocks.
func Message(content []*messages.Content) *messages.UserMessage {
	var texts []string
	for _, block := range content {
		if text, ok := block.GetBlock().(*messages.Content_Text); ok {
			texts = append(texts, text.Text)
		}
	}
	message := &messages.UserMessage{Text: strings.Join(texts, "\n")}
	if len(content) > 1 || len(texts) == 0 {
		message.Content = content
	}
	return message
}

// Unsent is how much of each event's [Size] it takes only in memory, and not when it is encoded.
const Unsent = 208

// Size is about how much memory the events take.
func Size(events []*messages.Event) int {
	const overhead = Unsent + 48
	size := 0
	for _, e := range events {
		texts, plain := plainTexts(e)
		if size += overhead; !plain {
			size += proto.Size(e)
		}
		for _, text := range texts {
			size += len(text)
		}
	}
	return size
}

func wrap(payload proto.Message) *messages.Event {
	of := typeID(payload)
	for i := range kinds {
		if k := &kinds[i]; k.payload == of && k.meaning&(fromAgent|notice) != fromAgent {
			e, place := k.newEvent()
			place.Set(reflect.ValueOf(payload))
			return e
		}
	}
	panic(fmt.Sprintf("%T is not a payload that the runtime writes", payload))
}

// newEvent returns an event of the kind, and the place for its payload.
func (k *kind) newEvent() (*messages.Event, reflect.Value) {
	e, wrapper := new(messages.Event), k.newWrapper()
	assign(&e.Payload, wrapper)
	return e, reflect.ValueOf(wrapper).Elem().Field(0)
}

// assign exists because the type of Event.Payload is unexported, and cannot be named in an assertion.
func assign[T any](to *T, value any) { *to = value.(T) }

func oneof() protoreflect.OneofDescriptor {
	return new(messages.Event).ProtoReflect().Descriptor().Oneofs().ByName("payload")
}

// Name returns the kind of an event that has a payload, as events.proto spells it: "run_ended".
func Name(e *messages.Event) string { return string(e.ProtoReflect().WhichOneof(oneof()).Name()) }
