package acp

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// update is a session/update, or the tool call of a permission request, taken apart in one pass.
type update struct {
	all                             gjson.Result
	name, messageID                 string
	toolCallID, title, kind, status string
	content, meta                   gjson.Result
	// more says that it has something beyond a tool call's plain fields.
	more bool
	// text is set if the content is a block of text, and lies between before and after in the frame.
	isText              bool
	text, before, after string
}

// parseUpdate takes JSON whose nesting has been checked.
func parseUpdate(raw string) (u update) {
	u.scan(&scanner{text: raw, room: math.MaxInt})
	return u
}

func (u *update) scan(s *scanner) {
	*u = update{}
	start := s.mark()
	for more := s.object(); more; more = s.more('}') {
		key := s.key()
		value, plain := s.mark(), false
		switch key {
		case "sessionUpdate":
			u.name, plain = s.str()
		case "toolCallId":
			u.toolCallID, plain = s.str()
		case "title":
			u.title, plain = s.str()
		case "kind":
			u.kind, plain = s.str()
		case "status":
			u.status, plain = s.str()
		case "messageId":
			u.messageID, _ = s.str()
		case "content":
			u.scanContent(s)
			u.content = gjson.Parse(s.since(value))
		case "_meta":
			u.meta = gjson.Parse(s.value())
		default:
			s.value()
		}
		if raw := s.since(value); !plain && raw != "null" && raw != "[]" && raw != "{}" {
			u.more = true
		}
	}
	u.all = gjson.Parse(s.since(start))
}

func (u *update) scanContent(s *scanner) {
	form, hasText := "", false
	for more := s.object(); more; more = s.more('}') {
		switch s.key() {
		case "type":
			form, _ = s.str()
		case "text":
			u.before = s.text[:s.mark()]
			u.text, hasText = s.str()
			u.after = s.text[s.at:]
		default:
			s.value()
		}
	}
	u.isText = hasText && form == "text"
}

func (u *update) toolCall() *messages.ToolCall { return u.fill(&messages.ToolCall{}) }

func (u *update) fill(call *messages.ToolCall) *messages.ToolCall {
	call.Id, call.Title, call.Kind, call.Status = strings.Clone(u.toolCallID), strings.Clone(u.title), strings.Clone(u.kind), strings.Clone(u.status)
	if u.more {
		call.Json = keep(u.all.Raw)
	}
	return call
}
