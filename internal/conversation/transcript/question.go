package transcript

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// Answered reports whether an event is the user's answer to a question, which is an item of the conversation.
func Answered(event *messages.Event) bool {
	return event.GetQuestionAnswered().GetOutcome() == messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED
}

// Answer returns the text of such an item: the question, and then each field that was filled in.
// Own is false for the answer to a child's question, which only the user is shown.
func (l Log) Answer(ctx context.Context, answer *messages.QuestionAnswered, near []*messages.Event) (text string, own bool, _ error) {
	event, err := l.Event(ctx, answer.GetId(), near)
	if err != nil {
		return "", false, err
	}
	var out strings.Builder
	child := event.GetQuestionAsked().GetChild()
	fmt.Fprintf(&out, "the user answered%s: %s", forChild(child), event.GetQuestionAsked().GetText())
	for _, field := range event.GetQuestionAsked().GetFields() {
		if value, ok := answer.GetValues().GetFields()[field.GetName()]; ok {
			fmt.Fprintf(&out, "\n%s = %v", cmp.Or(field.GetDescription(), field.GetTitle(), field.GetName()), value.AsInterface())
		}
	}
	return out.String(), child == nil, nil
}
