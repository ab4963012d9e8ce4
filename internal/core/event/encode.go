package event

import (
	"encoding/binary"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// Small pieces of text and small tool calls come in floods. Protobuf would visit each of their many
// empty fields twice, and allocate by reflection, so these two kinds are encoded and decoded by hand.

// smallBytes bounds the payload of such an event. Past it, the time goes on the text either way.
const smallBytes = 1 << 10

// The tags of an event's fields, as they are on the wire.
const (
	seqTag     = 1<<3 | byte(protowire.VarintType)
	timeTag    = 2<<3 | byte(protowire.BytesType)
	runTag     = 3<<3 | byte(protowire.VarintType)
	attemptTag = 4<<3 | byte(protowire.VarintType)
	messageTag = 5<<3 | byte(protowire.BytesType)
	thoughtTag = 6<<3 | byte(protowire.BytesType)
	callTag    = 7<<3 | byte(protowire.BytesType)
	updateTag  = 8<<3 | byte(protowire.BytesType)
	otherTag   = 11<<3 | byte(protowire.BytesType)

	secondsTag = 1<<3 | byte(protowire.VarintType)
	nanosTag   = 2<<3 | byte(protowire.VarintType)
)

// texts are a payload's first fields, by their numbers less one.
type texts [5]string

func textTag(index int) byte { return byte(index+1)<<3 | byte(protowire.BytesType) }

// Append appends an event's length as a varint, and then its protobuf encoding.
func Append(data []byte, e *messages.Event) ([]byte, error) {
	if more := AppendSmall(data, e); len(more) > len(data) {
		return more, nil
	}
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(binary.AppendUvarint(data, uint64(proto.Size(e))), e)
}

// AppendSmall is [Append] for a small piece of text or a small tool call as an agent sent it.
// For any other event it appends nothing.
func AppendSmall(data []byte, e *messages.Event) []byte {
	var fields texts
	tag, payload := takeApart(e, &fields), 0
	if tag == 0 || len(e.ProtoReflect().GetUnknown()) > 0 {
		return data
	}
	for _, text := range &fields {
		if text == "" {
			continue
		}
		if payload += 1 + protowire.SizeBytes(len(text)); payload > smallBytes || !utf8.ValidString(text) {
			return data
		}
	}
	size := sizeNumber(e.GetSeq()) + sizeNumber(e.GetRun()) + sizeNumber(uint64(e.GetAttempt())) + 1 + protowire.SizeBytes(payload)
	seconds, nanos := uint64(e.GetTime().GetSeconds()), uint64(e.GetTime().GetNanos())
	time := sizeNumber(seconds) + sizeNumber(nanos)
	if e.GetTime() != nil {
		size += 2 + time
	}
	data = appendNumber(binary.AppendUvarint(data, uint64(size)), seqTag, e.GetSeq())
	if e.GetTime() != nil {
		data = appendNumber(appendNumber(append(data, timeTag, byte(time)), secondsTag, seconds), nanosTag, nanos)
	}
	data = appendNumber(appendNumber(data, runTag, e.GetRun()), attemptTag, uint64(e.GetAttempt()))
	data = binary.AppendUvarint(append(data, tag), uint64(payload))
	for i, text := range &fields {
		if text != "" {
			data = append(binary.AppendUvarint(append(data, textTag(i)), uint64(len(text))), text...)
		}
	}
	return data
}

// takeApart returns the payload's tag, or zero if it has more than the texts. A test fails if a field is missed here.
func takeApart(e *messages.Event, into *texts) (tag byte) {
	var (
		call *messages.ToolCall
		said *messages.AgentMessage
	)
	switch p := e.GetPayload().(type) {
	case *messages.Event_ToolCall:
		tag, call = callTag, p.ToolCall
	case *messages.Event_ToolCallUpdate:
		tag, call = updateTag, p.ToolCallUpdate
	case *messages.Event_AgentMessage:
		tag, said = messageTag, p.AgentMessage
	case *messages.Event_AgentThought:
		tag, said = thoughtTag, p.AgentThought
	}
	switch {
	case call != nil && !typed(call) && call.OutputOmitted == 0 && call.ExitCode == 0 && !call.OutputContinues &&
		len(call.ProtoReflect().GetUnknown()) == 0:
		*into = texts{call.Id, call.Title, call.Kind, call.Status, call.Json}
	case said != nil && said.Content == nil && len(said.ProtoReflect().GetUnknown()) == 0:
		*into = texts{said.Text, "", said.MessageId}
	default:
		return 0
	}
	return tag
}

func sizeNumber(value uint64) int {
	if value == 0 {
		return 0
	}
	return 1 + protowire.SizeVarint(value)
}

func appendNumber(data []byte, tag byte, value uint64) []byte {
	if value == 0 {
		return data
	}
	return binary.AppendUvarint(append(data, tag), value)
}
