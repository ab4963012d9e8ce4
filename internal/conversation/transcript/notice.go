package transcript

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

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
			cmp.Or(p.TransferRecorded.GetToAgent(), "a new native session"), WhyMoved(p.TransferRecorded))
	case *messages.Event_RunEnded:
		if p.RunEnded.GetStatus() == messages.RunStatus_RUN_STATUS_COMPLETED {
			return ""
		}
		text = fmt.Sprintf("run %d %s", event.GetRun(), words(p.RunEnded.GetStatus(), "RUN_STATUS_"))
		if cause := p.RunEnded.GetCause().GetMessage(); cause != "" {
			text += ": " + cause
		}
	case *messages.Event_CheckEnded:
		text = "check " + checkResult(p.CheckEnded) + ": " + p.CheckEnded.GetCheck()
	case *messages.Event_RunWaiting:
		text = "waiting for its children"
		if until := p.RunWaiting.GetUntil(); until != nil {
			text = "waiting until " + until.AsTime().Format(time.RFC3339) + ": " + p.RunWaiting.GetCause().GetMessage()
		}
	case *messages.Event_ChildStarted:
		child := p.ChildStarted.GetSession()
		text = fmt.Sprintf("delegated to %s (child %s): %s", child.GetName(), child.GetId(), work.Line(p.ChildStarted.GetTask(), titleBytes))
	case *messages.Event_ChildEnded:
		text = fmt.Sprintf("child %s %s", p.ChildEnded.GetId(), words(p.ChildEnded.GetStatus(), "RUN_STATUS_"))
		if cause := p.ChildEnded.GetCause().GetMessage(); cause != "" {
			text += ": " + cause
		}
	case *messages.Event_OtherUpdate:
		if p.OtherUpdate.GetKind() == "notice" {
			text = work.Update(p.OtherUpdate).GetNotice().GetText()
		}
	case *messages.Event_QuestionAsked:
		text = "question" + forChild(p.QuestionAsked.GetChild()) + ": " + p.QuestionAsked.GetText()
	case *messages.Event_QuestionAnswered:
		text = "question " + words(p.QuestionAnswered.GetOutcome(), "QUESTION_OUTCOME_")
	case *messages.Event_PermissionResolved:
		if p.PermissionResolved.GetOutcome() == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED {
			text = "permission denied"
		}
	}
	return work.Line(text, noticeBytes)
}

// Imported is the detail of an import's first transfer. Logs have it, and the page knows it, so it must not change.
const Imported = "the session was imported, and the native session is its source's"

// WhyMoved gives the reason for a transfer in a word or two. An import's is stored as a failed resume, though none is tried.
func WhyMoved(moved *messages.TransferRecorded) string {
	if moved.GetReason() == messages.TransferReason_TRANSFER_REASON_RESUME_FAILED && moved.GetDetail() == Imported {
		return "import"
	}
	return words(moved.GetReason(), "TRANSFER_REASON_")
}

func checkResult(check *messages.CheckEnded) string {
	switch {
	case check.GetPassed():
		return "passed"
	case check.GetTimedOut():
		return "timed out"
	case check.GetExitCode() != 0:
		return fmt.Sprintf("failed with exit status %d", check.GetExitCode())
	}
	return "failed"
}

func forChild(child *messages.ChildRequest) string {
	if child == nil {
		return ""
	}
	return " (for the child " + work.Line(child.GetName(), titleBytes) + ")"
}

// subjects are what the user is told that the runtime's own messages were about.
var subjects = map[messages.Origin]string{
	messages.Origin_ORIGIN_CUT_SHORT: "what had cut it short",
	messages.Origin_ORIGIN_CHECK:     "how the check failed",
	messages.Origin_ORIGIN_SCHEMA:    "why its answer does not fit the schema",
	messages.Origin_ORIGIN_CHILD:     "a child's result",
	messages.Origin_ORIGIN_GAP:       "that the conversation's start is missing",
}

// runtimeMessage returns the item for a message that the runtime wrote. Only an agent gets its text.
func (r *Reader) runtimeMessage(message *messages.UserMessage) string {
	if r.forUser {
		return "note to the agent: " + cmp.Or(subjects[message.GetOrigin()], "go on")
	}
	return "a message from the runtime, and not from the user:\n" + UserText(message)
}

// fullNotice is notice, with what an answer is an answer to.
func (r *Reader) fullNotice(ctx context.Context, event *messages.Event) (string, error) {
	text, denial := notice(event), event.GetPermissionResolved()
	switch {
	case Answered(event):
		text, _, err := r.events.log.Answer(ctx, event.GetQuestionAnswered(), r.events.page)
		return text, err
	case denial == nil || text == "":
		return text, nil
	}
	asked, err := r.events.log.Event(ctx, denial.GetId(), r.events.page)
	text += ": " + work.Summary(asked.GetPermissionRequested().GetToolCall()) + forChild(asked.GetPermissionRequested().GetChild())
	if rule := denial.GetRule(); rule != "" {
		text += " (by the rule " + work.Line(rule, titleBytes) + ")"
	}
	return text, err
}

func words(enum fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(enum.String(), prefix), "_", " "))
}
