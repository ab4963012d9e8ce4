package work

import (
	"cmp"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// Joiner tells where one of an agent's messages ends and the next begins. The zero value is ready.
type Joiner struct {
	id string
	// spoken says that there has been text, and ended that its message is over.
	spoken, ended bool
	// newlines is how many the text so far ends with, up to two.
	newlines int
}

// Note takes every event in order. For a piece of text that starts any message but the first, it returns
// true, and the newlines to write before it so that a blank line lies between the two.
func (j *Joiner) Note(event *messages.Event) (gap string, starts bool) {
	if piece := event.GetAgentMessage(); piece != nil {
		return j.Piece(piece.GetMessageId(), piece.GetText())
	}
	j.ended = j.ended || EndsMessage(event)
	return "", false
}

// EndsMessage reports whether the agent's text after an event is a new message.
// A change to a call is not such an event: a job in the background can end in the middle of a sentence.
// Nor is a child's request, which comes at any time too.
func EndsMessage(event *messages.Event) bool {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ToolCall, *messages.Event_PromptSent, *messages.Event_AttemptEnded:
		return true
	case *messages.Event_PermissionRequested:
		return p.PermissionRequested.GetChild() == nil
	case *messages.Event_QuestionAsked:
		return p.QuestionAsked.GetChild() == nil
	}
	return false
}

// Piece is Note for a piece of the message with this id, which may be empty.
func (j *Joiner) Piece(id, text string) (gap string, starts bool) {
	if text == "" {
		return "", false
	}
	if starts = j.spoken && (j.ended || id != "" && j.id != "" && id != j.id); starts {
		leading := len(text) - len(strings.TrimLeft(text, "\n"))
		gap = "\n\n"[min(j.newlines+leading, 2):]
		j.id = ""
	}
	words := strings.TrimRight(text, "\n")
	if j.newlines += len(gap); words != "" {
		j.newlines = 0
	}
	j.id, j.spoken, j.ended, j.newlines = cmp.Or(id, j.id), true, false, min(j.newlines+len(text)-len(words), 2)
	return gap, starts
}

// Reply gathers the text of a run, but for that of attempts that the agent turned down. The zero value is ready.
type Reply struct {
	now, kept replyState
}

type replyState struct {
	joiner Joiner
	pieces []string
	// The last message is pieces[final:end]. One that is only white space does not count.
	final, end int
	// current is where the message in progress starts.
	current int
}

// Note takes every event of the run in order.
func (r *Reply) Note(event *messages.Event) {
	now := &r.now
	if gap, starts := now.joiner.Note(event); starts {
		now.pieces = append(now.pieces, gap)
		now.current = len(now.pieces)
	}
	if text := event.GetAgentMessage().GetText(); text != "" {
		now.pieces = append(now.pieces, text)
		if now.final == now.current || strings.TrimSpace(text) != "" {
			now.final, now.end = now.current, len(now.pieces)
		}
	}
	switch ended := event.GetAttemptEnded(); {
	case event.GetPromptSent() != nil:
		now.final = now.end
	case ended.GetRefused():
		r.now = r.kept
	case ended.GetUnsent():
		now.final, now.end = r.kept.final, r.kept.end
		fallthrough
	case ended != nil:
		r.kept = r.now
	}
}

// Text returns all the messages, with a blank line between them.
func (r *Reply) Text() string { return strings.Join(r.now.pieces, "") }

// Final returns the last message of the last turn. If that turn had none, an earlier one's is no answer to it.
func (r *Reply) Final() string { return strings.Join(r.now.pieces[r.now.final:r.now.end], "") }
