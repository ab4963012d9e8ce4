package acp

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

func (c *conn) onUpdate(f *frame) {
	id, u, body := f.nativeID, &f.update, &f.update.all
	if !f.named {
		id = c.sessions.current
	}
	if !body.Exists() {
		c.warn(id, "sent an update with nothing in it")
		return
	}
	if u.isText && !f.alone {
		// The bytes round the text are not those of a whole line.
		u.before = ""
	}
	if c.known.requestTokens != "" && u.meta.Exists() {
		c.onRequestTokens(id, u)
	}
	read, lost := false, ""
	switch u.name {
	case "agent_message_chunk":
		read, lost = c.onChunk(id, agentText, u), "a part of its reply"
	case "agent_thought_chunk":
		read, lost = c.onChunk(id, thoughtText, u), "a part of its reasoning"
	case "user_message_chunk":
		c.onChunk(id, userText, u)
		return
	case "tool_call", "tool_call_update":
		read, lost = c.onToolCall(id, u), "a tool call"
	case "":
		lost = "an update"
	case noticeKind:
		// A notice is never history.
		c.batch.addEvent(id, readNotice(*body))
		return
	case "session_info_update":
		c.onStatus(id, *body)
	case "usage_update":
		read = c.onUsage(id, *body)
	case "available_commands_update":
		read = c.onCommands(id, body.Get("availableCommands"))
	case "config_option_update":
		read = c.onOptions(id, body.Get("configOptions"))
	case "current_mode_update":
		// Before its session is open, this is the agent's default, which no subscriber may see.
		read = c.onLegacyMode(id, firstOf(*body, "currentModeId", "modeId").Str) || c.sessions.open[id] == nil
	}
	if !read && c.sessions.replaying(id) == nil {
		other := &messages.OtherUpdate{Kind: strings.Clone(u.name), Json: keep(body.Raw)}
		c.batch.addEvent(id, &messages.Event{Payload: &messages.Event_OtherUpdate{OtherUpdate: other}})
		if lost != "" {
			c.warn(id, "sent %s in a form that the runtime cannot read; it is kept among the session's events", lost)
		}
	}
}

func (c *conn) onChunk(id string, kind textKind, u *update) bool {
	if u.isText {
		c.batch.envelope = envelope{before: u.before, after: u.after, nativeID: id, messageID: u.messageID, kind: kind}
		c.onText(id, kind, u.messageID, u.text)
		return true
	}
	return c.onBlock(id, kind, u.messageID, u.content)
}

// onBlock takes content in any form whose meaning is plain, and reports whether it read all of it.
func (c *conn) onBlock(id string, kind textKind, messageID string, block gjson.Result) bool {
	switch form, text := fields(block, "type", "text"); {
	case block.IsArray():
		read := true
		for _, item := range block.Array() {
			read = c.onBlock(id, kind, messageID, item) && read
		}
		return read
	case block.Type == gjson.String:
		c.onText(id, kind, messageID, block.Str)
		return true
	case text.Type == gjson.String && (form.Str == "" || strings.HasSuffix(form.Str, "text")):
		c.onText(id, kind, messageID, text.Str)
		return true
	case form.Str == "content":
		return c.onBlock(id, kind, messageID, block.Get("content"))
	}
	s := c.sessions.get(id)
	if replay := s.replaying(); replay != nil {
		replay.add(kind, messageID, "")
		replay.record.addBlock(kind, messageID, block)
		return true
	}
	content := readContent(block)
	if content != nil && kind != userText {
		if s != nil {
			c.release(id, s)
			s.turn.spoke = true
		}
		c.batch.addEvent(id, kind.event(&messages.AgentMessage{Content: content, MessageId: strings.Clone(messageID)}))
	}
	return content != nil
}

// onText reports whether it passed the text on, and would do no more with the rest of the message.
func (c *conn) onText(id string, kind textKind, messageID, text string) bool {
	if prefix := c.known.modeText; prefix != "" && kind == agentText {
		if mode, ok := strings.CutPrefix(text, prefix); ok && c.onModeText(id, mode) {
			return false
		}
	}
	s := c.sessions.get(id)
	switch replay := s.replaying(); {
	case text == "":
	case replay != nil:
		if kind != userText || c.known.preamble == "" || !strings.HasPrefix(text, c.known.preamble) {
			replay.add(kind, messageID, text)
		}
	case kind == userText:
	case s == nil || !s.turn.running || !c.holdsBack(id, s, kind, messageID, text):
		c.batch.addText(id, kind, messageID, text)
		return c.known.modeText == "" && (messageID != "" || c.known.disguise == disguise{})
	}
	return false
}

func (c *conn) onToolCall(id string, u *update) bool {
	s, first := c.sessions.get(id), u.name == "tool_call"
	if replay := s.replaying(); replay != nil {
		replay.add(agentText, "", "")
		replay.record.addCall(u, first)
		return true
	}
	if u.toolCallID == "" {
		return false
	}
	if s == nil {
		if parentID, parent := c.sessions.owner(id); parent != nil {
			c.onSubAgentCall(parentID, parent, u, first)
			return true
		}
	}
	c.reportCall(id, s, u, first)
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
