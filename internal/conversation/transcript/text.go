package transcript

import (
	"cmp"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	titleBytes = 300
	labelBytes = 40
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
		return "[image: " + cmp.Or(work.Line(block.Image.GetMimeType(), labelBytes), "unknown type") + "]"
	case *messages.Content_File:
		// A data URI is the file itself, and no place where it could be found again.
		place := block.File.GetUri()
		if place == "" || strings.HasPrefix(place, "data:") {
			place = cmp.Or(block.File.GetName(), "unnamed")
		}
		return "[file: " + work.Line(place, titleBytes) + "]"
	}
	return content.GetText()
}

// Speech joins the pieces of a reply, with a blank line between two messages. The zero value is ready.
type Speech struct {
	strings.Builder
	joiner work.Joiner
}

// Add takes the reply's events in order.
func (s *Speech) Add(event *messages.Event) {
	piece := event.GetAgentMessage()
	if piece == nil {
		s.joiner.Note(event)
		return
	}
	text := AgentText(piece)
	gap, _ := s.joiner.Piece(piece.GetMessageId(), text)
	s.WriteString(gap)
	s.WriteString(text)
}
