package acp

import (
	"strings"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/adoption"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// record is the whole of a replay, as events. A nil one keeps nothing, and neither does one that has grown too large.
type record struct {
	done []*messages.Event
	size int
	// text is the run of chunks that has not ended yet.
	text      strings.Builder
	kind      textKind
	messageID string
	// user is the message that more of the user's content goes on with.
	user *messages.UserMessage
}

func (r *record) full() bool { return r == nil || r.size > adoption.HistoryBytes }

func (r *record) addText(kind textKind, messageID, text string) {
	if r.full() || text == "" {
		return
	}
	r.turnTo(kind, messageID)
	r.text.WriteString(text)
	r.size += len(text)
}

func (r *record) addBlock(kind textKind, messageID string, block gjson.Result) {
	if r.full() {
		return
	}
	if content := readContent(block); content != nil {
		r.turnTo(kind, messageID)
		r.endText()
		r.say(content)
		r.size += proto.Size(content)
	}
}

func (r *record) addCall(u *update, first bool) {
	if r.full() || u.toolCallID == "" {
		return
	}
	r.endText()
	call := &messages.Event{Payload: &messages.Event_ToolCall{ToolCall: u.toolCall()}}
	if !first {
		call.Payload = &messages.Event_ToolCallUpdate{ToolCallUpdate: call.GetToolCall()}
	}
	r.user, r.done = nil, append(r.done, call)
	r.size += event.Size(r.done[len(r.done)-1:])
}

func (r *record) events() []*messages.Event {
	r.endText()
	return r.done
}

// turnTo ends the message so far, if this begins another.
func (r *record) turnTo(kind textKind, messageID string) {
	if kind != r.kind || messageID != r.messageID {
		r.endText()
		r.kind, r.messageID, r.user = kind, strings.Clone(messageID), nil
	}
}

func (r *record) endText() {
	if r.text.Len() > 0 {
		r.say(&messages.Content{Block: &messages.Content_Text{Text: r.text.String()}})
		r.text.Reset()
	}
}

func (r *record) say(content *messages.Content) {
	const overhead = 256
	r.size += overhead
	switch text := content.GetText(); {
	case r.kind != userText && text != "":
		r.done = append(r.done, r.kind.event(&messages.AgentMessage{Text: text, MessageId: r.messageID}))
	case r.kind != userText:
		r.done = append(r.done, r.kind.event(&messages.AgentMessage{Content: content, MessageId: r.messageID}))
	case r.user == nil:
		r.user = &messages.UserMessage{Content: []*messages.Content{content}}
		r.done = append(r.done, event.List(r.user)...)
	default:
		r.user.Content = append(r.user.Content, content)
	}
}
