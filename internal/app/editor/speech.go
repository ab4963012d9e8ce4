package editor

import (
	"strconv"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// speech keeps one message apart from the next: by its id, and by a blank line for editors that read no ids.
// The zero value is ready, and puts no blank line before its first message.
type speech struct {
	joiner work.Joiner
	id     string
}

// note takes every event in order, and returns the update for one that is a piece of a message.
func (s *speech) note(event *messages.Event) object {
	gap, starts := s.joiner.Note(event)
	piece := event.GetAgentMessage()
	if piece == nil {
		return nil
	}
	if starts || s.id == "" {
		s.id = messageID(event)
	}
	update := chunk("agent_message_chunk", &messages.AgentMessage{Text: gap + piece.GetText(), Content: piece.GetContent()})
	update["messageId"] = s.id
	return update
}

// messageID names a message by its first event, and so is the same in a replay. Agents' own ids repeat across native sessions.
func messageID(first *messages.Event) string { return strconv.FormatUint(first.GetSeq(), 10) }
