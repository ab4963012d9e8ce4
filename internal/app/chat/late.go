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

// overtake notes that the dialog's ask is such a one. The words begun for a question go on in the draft.
func (m *model) overtake() {
	d := &m.dialog
	d.overtaken = overtaken{d.ask, d.field.text(), m.draft.text()}
	if !d.ask.takesText() || d.field.empty() {
		return
	}
	if d.overtaken.begun = ""; !m.draft.empty() {
		m.draft.set(m.draft.text() + "\n")
	}
	m.draft.paste(d.field.pastes.expand(d.field.text()))
}

// catchLateAnswer holds back a line that may be meant for an overtaken ask, and reports whether it did.
// It looks once, so that the line can be sent again.
func (m *model) catchLateAnswer() bool {
	d := &m.dialog
	was, command := d.overtaken, m.words.command(m.focused().text()) != ""
	if d.ask != nil && command {
		return false
	}
	d.overtaken = overtaken{}
	switch {
	case was.ask == nil, was.ask == d.ask:
		return false
	case d.ask != nil:
		m.holdAnswer(was)
		return true
	}
	typed, added := strings.CutPrefix(m.draft.text(), was.draft)
	switch line := was.begun + typed; {
	case added && (IsAnswer(line) || was.ask.options().chosen(line) != nil):
		m.draft.remember(line)
		m.draft.set(was.draft)
		m.out.note(terminal.Yellow, TooLate+"; the up arrow brings it back")
	case was.ask.takesText() && !command && strings.TrimSpace(m.draft.text()) != "":
		m.out.note(terminal.Yellow, "the question is gone, so that was not sent; Enter sends it as a message")
	default:
		return false
	}
	return true
}

// holdAnswer keeps a line from the ask that has taken an overtaken one's place, as the user may not have seen that.
func (m *model) holdAnswer(was overtaken) {
	d := &m.dialog
	if !d.ask.takesText() {
		// Left in the field, it would allow the request at a second Enter.
		m.draft.remember(was.begun + d.field.take())
	}
	m.out.note(terminal.Yellow, "that was not sent, as the agent now asks something else; read it, and answer again")
}

// IsAnswer reports whether a line is one of the words that answer a request or a question.
func IsAnswer(line string) bool { return Permit(line) != nil || strings.TrimSpace(line) == "/decline" }
