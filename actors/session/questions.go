package session

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/question"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// settleQuestion returns the answer to a question that needs nobody, with any notice, or nil if it waits for a client.
func settleQuestion(now *state.State, asked *messages.QuestionAsked, withdrawn bool) []proto.Message {
	takes, policy := now.GetCreated().GetQuestions(), now.GetPermissions()
	attended := policy == messages.PermissionPolicy_PERMISSION_POLICY_ASK || policy == messages.PermissionPolicy_PERMISSION_POLICY_READS
	switch {
	case withdrawn:
		return []proto.Message{&messages.QuestionAnswered{Id: asked.GetId(), Outcome: messages.QuestionOutcome_QUESTION_OUTCOME_CANCELLED}}
	case now.GetRun().CarriesOn():
		return []proto.Message{
			declined(asked), event.Notice("warning", "%s asked a question, which was declined as this run goes on by itself: %.200s", now.GetAgent(), asked.GetText()),
		}
	case takes == messages.QuestionPolicy_QUESTION_POLICY_ASK, takes == messages.QuestionPolicy_QUESTION_POLICY_LIKE_PERMISSIONS && attended:
		return nil
	}
	return []proto.Message{
		declined(asked),
		event.Notice("warning", "%s asked a question, which was declined as this session takes none: %.200s", now.GetAgent(), asked.GetText()),
	}
}

func declined(asked *messages.QuestionAsked) *messages.QuestionAnswered {
	return &messages.QuestionAnswered{Id: asked.GetId(), Outcome: messages.QuestionOutcome_QUESTION_OUTCOME_DECLINED}
}

func answerQuestion(log *journal, children *family, call *mail.Call, request *messages.AnswerRequest) effects {
	asked := findOpen(log.state.GetQuestions(), request.GetQuestion())
	if asked == nil {
		return effects{refuse{call, fault.New(fault.NothingPending, "session %q has no such open question; it may have been answered already", log.name())}}
	}
	answered := declined(asked)
	if !request.GetDecline() {
		values, misfit := question.Fit(asked, request.GetValues())
		if misfit != nil {
			return effects{refuse{call, misfit}}
		}
		answered.Outcome, answered.Values = messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED, values
	}
	return children.relay(asked.GetChild(), asked.GetId(), commit{log.inRun(answered)}, answer{call, &messages.AnswerResponse{Question: asked.GetId()}})
}

// findOpen returns the request or question with an id, or with zero the oldest. It returns nil if there is none.
func findOpen[R interface{ GetId() uint64 }](open []R, id uint64) (found R) {
	if at := slices.IndexFunc(open, func(r R) bool { return id == 0 || r.GetId() == id }); at >= 0 {
		found = open[at]
	}
	return found
}
