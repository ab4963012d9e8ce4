package chat

import (
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

func requested(id uint64, command string) *messages.Event {
	request := &messages.PermissionRequested{Id: id, ToolCall: &messages.ToolCall{Id: command, Kind: "execute", Command: command}}
	return &messages.Event{Run: 1, Payload: &messages.Event_PermissionRequested{PermissionRequested: request}}
}

func resolved(id uint64, outcome messages.PermissionOutcome) *messages.Event {
	return &messages.Event{Run: 1, Payload: &messages.Event_PermissionResolved{PermissionResolved: &messages.PermissionResolved{Id: id, Outcome: outcome}}}
}

func questioned(id uint64) *messages.Event {
	asked := &messages.QuestionAsked{Id: id, Text: "Which?", Fields: []*messages.QuestionField{{Name: "name", Type: "string"}}}
	return &messages.Event{Run: 1, Payload: &messages.Event_QuestionAsked{QuestionAsked: asked}}
}

func withdrawn(id uint64) *messages.Event {
	answered := &messages.QuestionAnswered{Id: id, Outcome: messages.QuestionOutcome_QUESTION_OUTCOME_CANCELLED}
	return &messages.Event{Run: 1, Payload: &messages.Event_QuestionAnswered{QuestionAnswered: answered}}
}

// sees takes events, and returns what is printed until a dialog could have the keyboard.
func (m *model) sees(events ...*messages.Event) string {
	m.transcript.take(events)
	m.present()
	printed := m.printed()
	m.out.rows = nil
	m.present()
	return printed
}

// types presses each key, and returns what that prints. No call that it leads to is made.
func (m *model) types(keys string) string {
	for _, r := range keys {
		key := tea.KeyPressMsg{Code: r, Text: string(r)}
		if r < ' ' {
			key = tea.KeyPressMsg{Code: 'a' + r - 1, Mod: tea.ModCtrl}
		}
		m.press(key)
	}
	return m.sees()
}

func TestALateAnswerIsNoneToTheRequestThatTookItsPlace(t *testing.T) {
	gone := resolved(1, messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED)
	for name, batches := range map[string][][]*messages.Event{
		"it was waiting":   {{requested(2, "rm")}, {gone}},
		"it comes at once": {{resolved(1, messages.PermissionOutcome_PERMISSION_OUTCOME_CANCELLED), requested(2, "rm")}},
		"it comes later":   {{gone}, {requested(2, "rm")}},
	} {
		for _, late := range []string{"y\r", "always\r", "y\r\r", "\x04"} {
			m := testModel(t)
			m.sees(requested(1, "ls"))
			for _, batch := range batches {
				m.sees(batch...)
			}
			second := m.dialog.ask
			require.EqualValues(t, 2, second.id)

			assert.Contains(t, m.types(late), "not sent", "%s: %q", name, late)
			assert.False(t, second.answered, "%s: %q", name, late)

			m.types("y\r")
			assert.True(t, second.answered, name)
		}
	}
}

func TestRequestsThatAreAnsweredHereTakeOneLineEach(t *testing.T) {
	m := testModel(t)
	m.sees(requested(1, "ls"), requested(2, "rm"))
	m.types("y\r")
	m.types("y\r")
	assert.Nil(t, m.transcript.asks.next())
}

func TestARequestWhoseAnswerFailedIsShownAgainIfAnotherCameBetween(t *testing.T) {
	m := testModel(t)
	m.sees(requested(1, "ls"), requested(2, "rm"))
	first := m.dialog.ask
	m.types("n\r")

	first.answered = false

	assert.Contains(t, m.sees(), "$ ls")
	m.types("y\r")
	assert.False(t, first.answered, "that was for the other")
}

func TestWordsForAQuestionThatHasGoneStayInTheEditor(t *testing.T) {
	for _, c := range []struct{ draft, before, after, want string }{
		{"", "", "the blue one", "the blue one"},
		{"", "the bl", "ue one", "the blue one"},
		{"half", "the bl", "ue one", "half\nthe blue one"},
	} {
		m := testModel(t)
		m.draft.set(c.draft)
		m.sees(questioned(1))
		m.types(c.before)
		m.sees(withdrawn(1))

		assert.Contains(t, m.types(c.after+"\r"), "the question is gone")
		assert.Equal(t, c.want, m.draft.text())
		require.Empty(t, m.outbox.waiting)

		m.types("\r")
		require.Len(t, m.outbox.waiting, 1)
		assert.Equal(t, c.want, m.outbox.waiting[0].text)
	}
}

func TestWordsForAQuestionThatHasGoneDoNotAnswerTheNext(t *testing.T) {
	m := testModel(t)
	m.sees(questioned(1), questioned(2))
	m.sees(withdrawn(1))
	second := m.dialog.ask

	assert.Contains(t, m.types("blue\r"), "not sent")
	assert.False(t, second.answered)
	assert.Equal(t, "blue", m.dialog.field.text())
}

func TestAQuestionThatTheUserStoppedHoldsNothingBack(t *testing.T) {
	m := testModel(t)
	m.transcript.turns.running = 1
	m.sees(questioned(1))
	m.types("\x03")
	m.sees(withdrawn(1))

	m.types("do this instead\r")
	assert.Len(t, m.outbox.waiting, 1)
}

func TestARequestThatCtrlCLeftOpenStillHoldsALateAnswer(t *testing.T) {
	m := testModel(t)
	m.sees(requested(1, "ls"), requested(2, "rm"))
	m.outbox.current = &outgoing{command: "diff", cancel: func() {}}
	m.types("\x03")
	m.sees(resolved(1, messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED))
	second := m.dialog.ask

	assert.Contains(t, m.types("y\r"), "not sent")
	assert.False(t, second.answered)
}
