package client

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// eventsTag starts each event of a WatchResponse.
const eventsTag = 1<<3 | byte(protowire.BytesType)

// codec is protobuf's binary encoding, with a quicker way to read a flood of events.
type codec struct{}

func (codec) Name() string { return "proto" }

func (c codec) Marshal(message any) ([]byte, error) { return c.MarshalAppend(nil, message) }

// MarshalAppend lets Connect use its buffers again. Without it, the pieces of a long upload pile up in its pool.
func (codec) MarshalAppend(to []byte, message any) ([]byte, error) {
	m, ok := message.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a protobuf message", message)
	}
	return proto.MarshalOptions{}.MarshalAppend(to, m)
}

func (codec) Unmarshal(data []byte, message any) error {
	m, ok := message.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is not a protobuf message", message)
	}
	proto.Reset(m)
	for response, _ := m.(*messages.WatchResponse); response != nil && len(data) > 0 && data[0] == eventsTag; {
		encoded, size := protowire.ConsumeBytes(data[1:])
		if size < 0 {
			break
		}
		e, err := event.Decode(encoded)
		if err != nil {
			return err
		}
		response.Events, data = append(response.Events, e), data[1+size:]
	}
	// Even for no bytes, protobuf would first read the descriptions of all that the message may hold.
	if len(data) == 0 {
		return nil
	}
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(data, m)
}
