package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

func (c *conn) onPermissionRequest(f *frame) {
	nativeID, asked := str(f.params, "sessionId"), parseUpdate(f.params.Get("toolCall"))
	s := c.sessions.get(nativeID)
	if s == nil {
		// Nobody would answer for a stranger, and the agent would wait for ever.
		c.reply(f.id, "result", outcome(""))
		return
	}
	call := asked.toolCall()
	noted := s.tools.next
	seen := s.tools.note(call, asked.meta, false)
	if s.tools.next > noted && c.known.onlyAsks && call.GetId() != "" && s.replay == nil {
		// Or the transcript would lack the very calls that change things, and the prompt could be sent again.
		c.batch.addEvent(nativeID, &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: proto.CloneOf(call)}})
	}
	call.Title, call.Kind = seen.title, seen.kind

	request := driver.PermissionRequest{ToolCall: call, Trusted: c.known.tools.trusts(c.spec.MCPServers, seen, &asked)}
	f.params.Get("options").ForEach(func(_, item gjson.Result) bool {
		if id := str(item, "optionId"); id != "" {
			request.Options = append(request.Options, &messages.PermissionOption{Id: id, Name: str(item, "name"), Kind: str(item, "kind")})
		}
		return true
	})
	id := json.RawMessage(f.id.Raw)
	var once sync.Once
	request.Answer = func(optionID string) {
		once.Do(func() {
			// An agent may say no more of a call that was refused.
			allows := func(o *messages.PermissionOption) bool {
				return o.GetId() == optionID && strings.HasPrefix(o.GetKind(), "allow")
			}
			c.locked(func() { s.tools.running = s.tools.running && slices.ContainsFunc(request.Options, allows) })
			c.out.post(encode(object{"id": id, "result": outcome(optionID)}))
		})
	}
	c.batch.then(func() {
		if !c.isClosed() {
			c.host.Ask(nativeID, request)
		}
	})
}

func outcome(optionID string) object {
	if optionID == "" {
		return object{"outcome": object{"outcome": "cancelled"}}
	}
	return object{"outcome": object{"outcome": "selected", "optionId": optionID}}
}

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
}

// note adds what is now said of a call to what was, and returns the whole.
func (t *toolCalls) note(call *messages.ToolCall, meta gjson.Result, first bool) seenCall {
	t.running = call.GetStatus() != "completed" && call.GetStatus() != "failed"
	var slot *seenCall
	for back := 1; !first && slot == nil && back <= len(t.ring); back++ {
		if seen := &t.ring[(t.next-back)%rememberedCalls]; seen.id == call.GetId() && seen.id != "" {
			slot = seen
		}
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
	if meta.IsObject() {
		slot.declared = cmp.Or(strings.Clone(firstOf(meta, "claudeCode.toolName", "toolName").Str), slot.declared)
	}
	whole := *slot
	slot.title = clip(slot.title, rememberedTitle)
	return whole
}
