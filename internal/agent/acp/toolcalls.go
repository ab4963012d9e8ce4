package acp

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	rememberedCalls = 256
	rememberedTitle = 4 << 10
)

// toolCalls remembers a turn's last tool calls, as a permission request may give no more than an id.
type toolCalls struct {
	ring []seenCall
	next int
	// running says that the call last heard of has not ended.
	running bool
}

type seenCall struct {
	id, title, kind string
	// firstTitle was given before the model's arguments were known, by agents that stream them.
	firstTitle string
	// declared is the tool's name, where the agent gives it in a field that no model writes.
	declared string
	// builtIn says that the call had a kind such as "execute" at some time.
	builtIn bool
	// marked says that the agent's metadata calls it an MCP tool.
	marked bool
	// ended says that it completed or failed. A model may give its id to another call.
	ended bool
}

func (t *toolCalls) find(id string) *seenCall {
	for back := 1; id != "" && back <= len(t.ring); back++ {
		if seen := &t.ring[(t.next-back)%rememberedCalls]; seen.id == id {
			return seen
		}
	}
	return nil
}

// note adds what is now said of a call to what was, and returns the whole.
func (t *toolCalls) note(call *messages.ToolCall, meta gjson.Result, first bool) seenCall {
	t.running = call.GetStatus() != "completed" && call.GetStatus() != "failed"
	var slot *seenCall
	if !first {
		slot = t.find(call.GetId())
	}
	if slot == nil {
		if len(t.ring) < rememberedCalls {
			t.ring = append(t.ring, seenCall{})
		}
		slot = &t.ring[t.next%rememberedCalls]
		*slot = seenCall{id: call.GetId(), firstTitle: clip(call.GetTitle(), rememberedTitle)}
		t.next++
	}
	slot.title, slot.kind = cmp.Or(call.GetTitle(), slot.title), cmp.Or(call.GetKind(), slot.kind)
	slot.builtIn = slot.builtIn || slot.kind != "" && slot.kind != "other"
	slot.ended = slot.ended || !t.running
	if meta.IsObject() {
		slot.marked = slot.marked || meta.Get("is_mcp_tool_call").Bool()
		slot.declared = cmp.Or(strings.Clone(firstOf(meta, "claudeCode.toolName", "toolName").Str), slot.declared)
	}
	whole := *slot
	slot.title = clip(slot.title, rememberedTitle)
	return whole
}
