package editor

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// mostAnswers is how often a question is put. An editor that answers by itself would otherwise be refused for ever.
const mostAnswers = 3

// askQuestion puts a question to the editor. Withdraw returns once nothing more will be sent about it.
func (s *session) askQuestion(event *messages.Event) (withdraw func()) {
	ctx, cancel := context.WithCancel(s.life)
	done := make(chan struct{})
	s.background.Go(func() {
		defer close(done)
		if s.can().forms {
			s.elicit(ctx, event)
		} else {
			s.giveUp(event, "this editor cannot show questions")
		}
	})
	return func() {
		cancel()
		<-done
	}
}

// elicit asks again after an answer that does not fit, since the question stays open.
func (s *session) elicit(ctx context.Context, event *messages.Event) {
	asked := event.GetQuestionAsked()
	text := steps.Whose(asked.GetChild()) + asked.GetText()
	message := text
	for range mostAnswers {
		results := make(chan gjson.Result, 1)
		withdraw := s.peer.ask("elicitation/create",
			object{"sessionId": s.id, "mode": "form", "message": message, "requestedSchema": form(asked)},
			func(result gjson.Result) { results <- result })
		var result gjson.Result
		select {
		case result = <-results:
		case <-ctx.Done():
			withdraw()
			return
		}
		answer := &messages.AnswerRequest{Session: s.key, Question: asked.GetId()}
		switch result.Get("action").Str {
		case "accept":
			content, _ := result.Get("content").Value().(map[string]any)
			// Content that cannot be read counts as none, which the session refuses if it needs any.
			answer.Values, _ = structpb.NewStruct(content)
		case "decline":
			answer.Decline = true
		default:
			s.giveUp(event, "the editor gave no answer")
			return
		}
		_, err := s.Running.Answer(s.life, answer)
		if rpc.Failure(err).GetCode() != fault.Invalid {
			s.reportLostAnswer(err)
			return
		}
		message = fmt.Sprintf("%s\n\nThat answer was refused: %s", text, rpc.Failure(err).GetMessage())
	}
	s.giveUp(event, "none of the editor's answers fitted")
}

// giveUp declines a question that would hold up the editor's own work, and leaves any other open.
func (s *session) giveUp(event *messages.Event, reason string) {
	asked := event.GetQuestionAsked()
	text := steps.Whose(asked.GetChild()) + asked.GetText()
	if !s.owns(event) {
		s.tell(fmt.Sprintf("the agent's question is still open (%s); \"runtime answer\" answers it: %s", reason, text))
		return
	}
	s.tell(fmt.Sprintf("the agent's question was declined, as %s: %s", reason, text))
	_, err := s.Running.Answer(s.life, &messages.AnswerRequest{Session: s.key, Question: asked.GetId(), Decline: true})
	s.reportLostAnswer(err)
}
