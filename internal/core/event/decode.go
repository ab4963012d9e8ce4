package event

import (
	"encoding/binary"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
)

// Decode is [proto.Unmarshal] for an event, and quick for those that [AppendSmall] encodes.
func Decode(data []byte) (*messages.Event, error) {
	if e := decodeInOrder(data); e != nil {
		return e, nil
	}
	e := new(messages.Event)
	return e, proto.Unmarshal(data, e)
}

var standIns = [...]*messages.Event{
	thoughtTag: {Payload: &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{}}},
	callTag:    {Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{}}},
	updateTag:  {Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{}}},
	otherTag:   {Payload: &messages.Event_OtherUpdate{OtherUpdate: &messages.OtherUpdate{}}},
}

// StandIn takes the start of an encoded thought, tool call or other update, and returns an event that
// tells only its kind. That is shared, and must not be changed. For any other event it returns nil.
func StandIn(start []byte) *messages.Event {
	r := wire{data: start}
	r.number(seqTag)
	r.part(timeTag)
	r.number(runTag)
	if r.number(attemptTag); r.over() || int(r.data[r.at]) >= len(standIns) {
		return nil
	}
	return standIns[r.data[r.at]]
}

// decodeInOrder returns nil for anything but an event's fields in their order.
func decodeInOrder(data []byte) *messages.Event {
	r := wire{data: data}
	seq := r.number(seqTag)
	time, timed := r.part(timeTag)
	seconds, nanos := time.number(secondsTag), time.number(nanosTag)
	run, attempt := r.number(runTag), r.number(attemptTag)
	if !time.over() || r.over() {
		return nil
	}
	e, stamp := decodeSmall(r)
	if e == nil {
		if e, stamp = decodePayload(r.data[r.at:]), new(timestamppb.Timestamp); e == nil {
			return nil
		}
	}
	if e.Seq, e.Run, e.Attempt = seq, run, uint32(attempt); timed {
		e.Time, stamp.Seconds, stamp.Nanos = stamp, int64(seconds), int32(nanos)
	}
	return e
}

// decodeSmall returns nil unless all that is left is the payload of a small event.
func decodeSmall(r wire) (*messages.Event, *timestamppb.Timestamp) {
	tag := r.data[r.at]
	if tag != messageTag && tag != thoughtTag && tag != callTag && tag != updateTag {
		return nil, nil
	}
	payload, _ := r.part(tag)
	var fields texts
	if !r.over() || len(payload.data) > smallBytes || !payload.texts(&fields, tag == callTag || tag == updateTag) {
		return nil, nil
	}
	return assemble(tag, &fields)
}

// decodePayload returns nil unless the field is a payload, and alone. Protobuf then prepares itself for that kind
// only. For a whole event it prepares for all kinds, which is a twentieth of a command's time.
func decodePayload(field []byte) *messages.Event {
	number, wireType, tagSize := protowire.ConsumeTag(field)
	k := kindsByNumber()[number]
	if k == nil || wireType != protowire.BytesType {
		return nil
	}
	data, size := protowire.ConsumeBytes(field[tagSize:])
	e, place := k.newEvent()
	place.Set(reflect.New(place.Type().Elem()))
	nested := proto.UnmarshalOptions{RecursionLimit: protowire.DefaultRecursionLimit - 1}
	if tagSize+size != len(field) || nested.Unmarshal(data, place.Interface().(proto.Message)) != nil {
		return nil
	}
	return e
}

var kindsByNumber = sync.OnceValue(func() map[protowire.Number]*kind {
	byNumber := make(map[protowire.Number]*kind, len(kinds))
	for i := range kinds {
		// The tag is such as "bytes,12,opt,name=run_ended".
		tag := reflect.TypeOf(kinds[i].newWrapper()).Elem().Field(0).Tag.Get("protobuf")
		number, _ := strconv.Atoi(strings.SplitN(tag, ",", 3)[1])
		byNumber[protowire.Number(number)] = &kinds[i]
	}
	return byNumber
})

// assemble returns an event with its payload, and room for its time.
func assemble(tag byte, fields *texts) (*messages.Event, *timestamppb.Timestamp) {
	if tag == callTag || tag == updateTag {
		parts := new(struct {
			callParts
			time timestamppb.Timestamp
		})
		call := parts.join(tag == callTag)
		call.Id, call.Title, call.Kind, call.Status, call.Json = fields[0], fields[1], fields[2], fields[3], fields[4]
		return &parts.event, &parts.time
	}
	parts := new(struct {
		event   messages.Event
		message messages.Event_AgentMessage
		thought messages.Event_AgentThought
		said    messages.AgentMessage
		time    timestamppb.Timestamp
	})
	if parts.said.Text, parts.said.MessageId = fields[0], fields[2]; tag == messageTag {
		parts.event.Payload, parts.message.AgentMessage = &parts.message, &parts.said
	} else {
		parts.event.Payload, parts.thought.AgentThought = &parts.thought, &parts.said
	}
	return &parts.event, &parts.time
}

// callParts makes the event of a tool call one allocation.
type callParts struct {
	event  messages.Event
	start  messages.Event_ToolCall
	update messages.Event_ToolCallUpdate
	call   messages.ToolCall
}

func (p *callParts) join(start bool) *messages.ToolCall {
	if start {
		p.event.Payload, p.start.ToolCall = &p.start, &p.call
	} else {
		p.event.Payload, p.update.ToolCallUpdate = &p.update, &p.call
	}
	return &p.call
}

// NewCall returns the event of a tool call's start or of a change to one, and the call to fill in.
func NewCall(start bool) (*messages.Event, *messages.ToolCall) {
	parts := new(callParts)
	return &parts.event, parts.join(start)
}

// wire reads the fields of a message. One that is missing or broken is not passed, and so is left over.
type wire struct {
	data []byte
	at   int
}

func (w *wire) over() bool { return w.at == len(w.data) }

// peek returns the varint after a tag, and where that ends. The end is zero if there is no such field.
func (w *wire) peek(tag byte) (value uint64, end int) {
	if w.over() || w.data[w.at] != tag {
		return 0, 0
	}
	value, size := binary.Uvarint(w.data[w.at+1:])
	if size <= 0 {
		return 0, 0
	}
	return value, w.at + 1 + size
}

func (w *wire) number(tag byte) uint64 {
	value, end := w.peek(tag)
	w.at = max(w.at, end)
	return value
}

func (w *wire) part(tag byte) (wire, bool) {
	size, start := w.peek(tag)
	if start == 0 || size > uint64(len(w.data)-start) {
		return wire{}, false
	}
	w.at = start + int(size)
	return wire{data: w.data[start:w.at]}, true
}

// texts reports whether the payload has nothing else. They are all parts of one string.
func (w *wire) texts(into *texts, ofCall bool) bool {
	all := string(w.data)
	for i := range into {
		if w.over() || !ofCall && i != 0 && i != 2 {
			continue
		}
		if text, found := w.part(textTag(i)); found {
			if into[i] = all[w.at-len(text.data) : w.at]; !utf8.ValidString(into[i]) {
				return false
			}
		}
	}
	return w.over()
}
