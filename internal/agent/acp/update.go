package acp

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

func (c *conn) onUpdate(f *frame) {
	id, u, body := f.nativeID, &f.update, &f.update.all
	if !f.named || !body.Exists() {
		return
	}
	read := false
	switch u.name {
	case "agent_message_chunk":
		read = c.onChunk(id, agentText, u)
	case "agent_thought_chunk":
		read = c.onChunk(id, thoughtText, u)
	case "user_message_chunk":
		c.onChunk(id, userText, u)
		return
	case "tool_call", "tool_call_update":
		read = c.onToolCall(id, u)
	case "usage_update":
		read = c.onUsage(id, *body)
	case "available_commands_update":
		read = c.onCommands(id, body.Get("availableCommands"))
	case "config_option_update":
		read = c.onOptions(id, body.Get("configOptions"))
	case "current_mode_update":
		// Before its session is open, this is the agent's default, which no subscriber may see.
		read = c.onChange(id, modeField, firstOf(*body, "currentModeId", "modeId").Str) || c.sessions.open[id] == nil
	}
	if !read && c.sessions.replaying(id) == nil {
		other := &messages.OtherUpdate{Kind: strings.Clone(u.name), Json: strings.Clone(body.Raw)}
		c.batch.addEvent(id, &messages.Event{Payload: &messages.Event_OtherUpdate{OtherUpdate: other}})
	}
}

func (c *conn) onChunk(id string, kind textKind, u *update) bool {
	if u.isText {
		c.batch.envelope = envelope{before: u.before, after: u.after, nativeID: id, messageID: u.messageID, kind: kind}
		c.onText(id, kind, u.messageID, u.text)
		return true
	}
	if replay := c.sessions.replaying(id); replay != nil {
		replay.add(kind, u.messageID, "")
		return true
	}
	content := readContent(u.content)
	if content != nil && kind != userText {
		c.batch.addEvent(id, kind.event(&messages.AgentMessage{Content: content}))
	}
	return content != nil
}

func (c *conn) onText(id string, kind textKind, messageID, text string) {
	if prefix := c.known.modeText; prefix != "" && kind == agentText {
		if mode, ok := strings.CutPrefix(text, prefix); ok && c.onModeText(id, mode) {
			return
		}
	}
	if replay := c.sessions.replaying(id); replay != nil {
		if text != "" && (kind != userText || c.known.preamble == "" || !strings.HasPrefix(text, c.known.preamble)) {
			replay.add(kind, messageID, text)
		}
	} else if kind != userText {
		c.batch.addText(id, kind, text)
	}
}

func (c *conn) onToolCall(id string, u *update) bool {
	if replay := c.sessions.replaying(id); replay != nil {
		replay.add(agentText, "", "")
		return true
	}
	if u.toolCallID == "" {
		return false
	}
	call, first := u.toolCall(), u.name == "tool_call"
	if s := c.sessions.open[id]; s != nil {
		s.tools.note(call, u.meta, first)
	}
	if first {
		c.batch.addEvent(id, &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: call}})
	} else {
		c.batch.addEvent(id, &messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}})
	}
	return true
}

func (c *conn) onUsage(id string, body gjson.Result) bool {
	used, size := fields(body, "used", "size")
	if used.Type != gjson.Number || used.Num < 0 {
		return false
	}
	amount, currency := fields(body.Get("cost"), "amount", "currency")
	usage := &messages.Usage{Used: count(used), Window: count(size), Currency: strings.Clone(currency.Str)}
	if !math.IsInf(amount.Num, 0) {
		usage.Cost = amount.Num
	}
	c.batch.addEvent(id, &messages.Event{Payload: &messages.Event_Usage{Usage: usage}})
	return true
}

func (c *conn) onCommands(id string, list gjson.Result) bool {
	if !list.IsArray() {
		return false
	}
	commands := &messages.AgentCommands{}
	for _, name := range pluck(list, "name") {
		commands.Names = append(commands.Names, strings.TrimPrefix(name, "/"))
	}
	c.batch.addEvent(id, &messages.Event{Payload: &messages.Event_AgentCommands{AgentCommands: commands}})
	return true
}
