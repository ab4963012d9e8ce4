package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	titleBytes  = 300
	labelBytes  = 40
	noticeBytes = 2000
)

// UserText returns a message's text, with a short mention in place of each image or file.
func UserText(message *messages.UserMessage) string {
	if len(message.GetContent()) == 0 {
		return message.GetText()
	}
	blocks := make([]string, len(message.GetContent()))
	for i, block := range message.GetContent() {
		blocks[i] = contentText(block)
	}
	return strings.Join(blocks, "\n")
}

// AgentText returns a piece of a reply, or a short mention if it is an image or a file.
func AgentText(piece *messages.AgentMessage) string {
	return piece.GetText() + contentText(piece.GetContent())
}

func contentText(content *messages.Content) string {
	switch block := content.GetBlock().(type) {
	case *messages.Content_Image:
		return "[image: " + cmp.Or(line(block.Image.GetMimeType(), labelBytes), "unknown type") + "]"
	case *messages.Content_File:
		// A data URI is the file itself, and no place where it could be found again.
		place := block.File.GetUri()
		if place == "" || strings.HasPrefix(place, "data:") {
			place = cmp.Or(block.File.GetName(), "unnamed")
		}
		return "[file: " + line(place, titleBytes) + "]"
	}
	return content.GetText()
}

// Call is what the transcript shows of a tool call.
type Call struct {
	title, kind, status string
}

// CallOf returns what a tool call, or a change to one, says.
func CallOf(call *messages.ToolCall) Call {
	return Call{line(call.GetTitle(), titleBytes), line(call.GetKind(), labelBytes), line(call.GetStatus(), labelBytes)}
}

// Then returns the call after a later change.
func (c Call) Then(change Call) Call {
	return Call{cmp.Or(change.title, c.title), cmp.Or(change.kind, c.kind), cmp.Or(change.status, c.status)}
}

// String returns the call as one line.
func (c Call) String() string {
	return cmp.Or(c.title, c.kind, "tool call") + " (" + cmp.Or(c.status, "pending") + ")"
}

func (c Call) finished() bool { return c.status == "completed" || c.status == "failed" }

// notice returns the line for an event that the user should know of, or "".
func notice(event *messages.Event) string {
	var text string
	switch p := event.GetPayload().(type) {
	case *messages.Event_ContextReset:
		text = "context reset"
	case *messages.Event_AgentSwitched:
		text = "switched to " + p.AgentSwitched.GetAgent()
		if profile := p.AgentSwitched.GetProfile(); profile != "" {
			text += ", profile " + profile
		}
		if p.AgentSwitched.GetReason() == messages.TransferReason_TRANSFER_REASON_USAGE_LIMIT {
			text += ": usage limit"
		}
	case *messages.Event_TransferRecorded:
		text = fmt.Sprintf("conversation carried over to %s: %s",
			cmp.Or(p.TransferRecorded.GetToAgent(), "a new native session"), words(p.TransferRecorded.GetReason(), "TRANSFER_REASON_"))
	case *messages.Event_RunEnded:
		if p.RunEnded.GetStatus() == messages.RunStatus_RUN_STATUS_COMPLETED {
			return ""
		}
		text = fmt.Sprintf("run %d %s", event.GetRun(), words(p.RunEnded.GetStatus(), "RUN_STATUS_"))
		if cause := p.RunEnded.GetCause().GetMessage(); cause != "" {
			text += ": " + cause
		}
	default:
		return ""
	}
	return line(text, noticeBytes)
}

func words(enum fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(enum.String(), prefix), "_", " "))
}

// line returns the start of a text on one line, with no control characters.
func line(text string, size int) string {
	head := Head(text, size)
	joined := strings.Join(strings.FieldsFunc(head, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
	if len(head) < len(text) {
		return joined + "…"
	}
	return joined
}

// Head returns as many whole characters from the start of a text as fit in size bytes.
func Head(text string, size int) string {
	end := min(max(size, 0), len(text))
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Tail returns as many whole characters from the end of a text as fit in size bytes.
func Tail(text string, size int) string {
	start := len(text) - min(max(size, 0), len(text))
	for start > 0 && start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}
