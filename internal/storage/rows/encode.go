package rows

import (
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// appendToolCall appends the protobuf encoding of a small tool call as an agent sent it, and nothing for any
// other event. Such calls come in floods, and protobuf would visit each of their many empty fields twice.
func appendToolCall(data []byte, e *messages.Event) []byte {
	field, call := protowire.Number(7), e.GetToolCall()
	if call == nil {
		field, call = 8, e.GetToolCallUpdate()
	}
	if call == nil || !untyped(call) || e.GetTime() == nil || hasUnknown(e) || hasUnknown(call) {
		return data
	}
	texts, size := [...]string{call.GetId(), call.GetTitle(), call.GetKind(), call.GetStatus(), call.GetJson()}, 0
	for _, text := range texts {
		if len(text) > MaxBytes || !utf8.ValidString(text) {
			return data
		}
		if text != "" {
			size += 1 + protowire.SizeBytes(len(text))
		}
	}
	var room [24]byte
	time := appendNumber(appendNumber(room[:0], 1, uint64(e.GetTime().GetSeconds())), 2, uint64(e.GetTime().GetNanos()))
	data = protowire.AppendBytes(protowire.AppendTag(appendNumber(data, 1, e.GetSeq()), 2, protowire.BytesType), time)
	data = appendNumber(appendNumber(data, 3, e.GetRun()), 4, uint64(e.GetAttempt()))
	data = protowire.AppendVarint(protowire.AppendTag(data, field, protowire.BytesType), uint64(size))
	for i, text := range texts {
		if text != "" {
			data = protowire.AppendString(protowire.AppendTag(data, protowire.Number(i+1), protowire.BytesType), text)
		}
	}
	return data
}

func appendNumber(data []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return data
	}
	return protowire.AppendVarint(protowire.AppendTag(data, field, protowire.VarintType), value)
}

func hasUnknown(m proto.Message) bool { return len(m.ProtoReflect().GetUnknown()) > 0 }

// untyped reports whether a call has none of the fields after its JSON. A test fails if one is missing here.
func untyped(c *messages.ToolCall) bool {
	return len(c.Command)+len(c.Paths)+len(c.Diffs)+len(c.Output)+len(c.McpServer)+len(c.McpTool)+len(c.Reason)+len(c.Plan)+
		len(c.Directory)+len(c.Input)+len(c.Steps) == 0 && c.OutputOmitted == 0 && c.ExitCode == 0 && !c.OutputContinues
}
