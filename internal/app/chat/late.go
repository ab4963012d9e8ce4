package chat

import (
	"strings"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// TooLate is what a chat says of an answer to what was no longer open.
const TooLate = "that answer came too late, and was not sent"

// overtaken is an ask that lost the keyboard with no answer from here. The user's next line may still be meant for it.
type overtaken struct {
	ask *ask
	// begun is what its field held, and draft what the draft did.
	begun, draft string
}

// catchLateAnswer takes such an answer out of the draft, and reports whether there was one. It looks once, so that it can be sent again.
func (m *model) catchLateAnswer() bool {
	was := m.dialog.overtaken
	m.dialog.overtaken = overtaken{}
	typed, added := strings.CutPrefix(m.draft.text(), was.draft)
	line := was.begun + typed
	if was.ask == nil || !added || !IsAnswer(line) && was.ask.options().chosen(line) == nil {
		return false
	}
	m.draft.remember(line)
	m.draft.set(was.draft)
	m.out.note(terminal.Yellow, TooLate+"; the up arrow brings it back")
	return true
}

// IsAnswer reports whether a line is one of the words that answer a request or a question.
func IsAnswer(line string) bool { return Permit(line) != nil || strings.TrimSpace(line) == "/decline" }
