package transcript

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

const noticeBytes = 2000

// notice returns the line for an event that the user should know of, or "".
func notice(event *messages.Event) string {
	var text string
	switch p := event.GetPayload().(type) {
	case *messages.Event_ContextReset:
		text = "context reset"
	case *messages.Event_Rewound:
		text = fmt.Sprintf("rewound to before run %d", p.Rewound.GetRewind().GetRun())
		if p.Rewound.GetToCheckpoint() == "" {
			text += ", leaving the files as they were"
		}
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
	case *messages.Event_OtherUpdate:
		if p.OtherUpdate.GetKind() == "notice" {
			text = work.Update(p.OtherUpdate).GetNotice().GetText()
		}
	case *messages.Event_QuestionAsked:
		text = "question: " + p.QuestionAsked.GetText()
	case *messages.Event_QuestionAnswered:
		text = "question " + words(p.QuestionAnswered.GetOutcome(), "QUESTION_OUTCOME_")
	case *messages.Event_PermissionResolved:
		if p.PermissionResolved.GetOutcome() == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED {
			text = "permission denied"
		}
	}
	return work.Line(text, noticeBytes)
}

// fullNotice is notice, with what an answer is an answer to.
func (r *Reader) fullNotice(ctx context.Context, event *messages.Event) (string, error) {
	text, denial := notice(event), event.GetPermissionResolved()
	switch {
	case Answered(event):
		return r.events.log.Answer(ctx, event.GetQuestionAnswered(), r.events.page)
	case denial == nil || text == "":
		return text, nil
	}
	asked, err := r.events.log.Event(ctx, denial.GetId(), r.events.page)
	text += ": " + work.Summary(CallIn(asked))
	if rule := denial.GetRule(); rule != "" {
		text += " (by the rule " + work.Line(rule, titleBytes) + ")"
	}
	return text, err
}

func words(enum fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(enum.String(), prefix), "_", " "))
}
