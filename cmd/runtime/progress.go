package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/messages"
)

// progress follows what the user is waiting for.
func (f *follower) progress(event *messages.Event) {
	switch payload := event.GetPayload().(type) {
	case *messages.Event_RunStarted:
		f.doing = "preparing the message"
	case *messages.Event_ExecutionStarted:
		f.doing = "starting " + payload.ExecutionStarted.GetAgent()
	case *messages.Event_ExecutionProgressed:
		if payload.ExecutionProgressed.GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_RESTORING {
			f.doing = "restoring the settings"
		}
	case *messages.Event_PromptSent, *messages.Event_ToolCall, *messages.Event_AgentThought:
		// Outside a chat the reply may be going to a pager, which the line would draw over.
		if f.doing = ""; f.editor() != nil {
			f.doing = "working"
		}
	case *messages.Event_AgentMessage:
		f.doing = ""
	}
}

// show sends the agent's text to stdout, and what else is worth knowing to stderr.
func (f *follower) show(event *messages.Event) {
	switch payload := event.GetPayload().(type) {
	case *messages.Event_AgentMessage:
		f.Out.Print(payload.AgentMessage.GetText())
		if payload.AgentMessage.GetContent() != nil {
			f.notice("[the agent sent an image or a file, which is in event %d]", event.GetSeq())
		}
	case *messages.Event_ToolCall:
		f.notice("[tool] %s", describeCall(payload.ToolCall))
	case *messages.Event_ToolCallUpdate:
		if payload.ToolCallUpdate.GetStatus() == "failed" {
			f.notice("[tool failed] %s", describeCall(payload.ToolCallUpdate))
		}
	case *messages.Event_ExecutionProgressed:
		if payload.ExecutionProgressed.GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_WAITING {
			f.notice("[waiting for a slot: too many agents are live or starting]")
		}
	case *messages.Event_RunStalled:
		f.notice("[stalled: the agent has been silent for %v; the run goes on until it is stopped]",
			payload.RunStalled.GetSilence().AsDuration().Round(100*time.Millisecond))
	case *messages.Event_SettingsChanged:
		if dropped := payload.SettingsChanged.GetDropped(); len(dropped) > 0 {
			f.notice("[dropped, as the agent no longer offers it: %s]", strings.Join(pairs(dropped), " "))
		}
	case *messages.Event_TransferRecorded:
		transfer := payload.TransferRecorded
		why := enumWord(transfer.GetReason(), "TRANSFER_REASON_")
		if detail, _, _ := strings.Cut(transfer.GetDetail(), "\n"); detail != "" {
			why += fmt.Sprintf(" (%.160s)", detail)
		}
		f.notice("[moved the conversation to another native session of %s: %s]", transfer.GetToAgent(), why)
	case *messages.Event_UserMessage:
		if payload.UserMessage.GetSteer() {
			f.notice("[steered by a new message]")
		}
	case *messages.Event_AttemptEnded:
		f.lastCause = payload.AttemptEnded.GetCause()
		if payload.AttemptEnded.GetRefused() {
			f.Out.EndLine() // Any text so far was the agent's error, and must not run into the reply.
		}
	case *messages.Event_AttemptStarted:
		if event.GetAttempt() > 1 && f.lastCause != nil {
			f.notice("[attempt %d, after: %s]", event.GetAttempt(), f.lastCause.GetMessage())
		}
	case *messages.Event_RunEnded:
		if reason := payload.RunEnded.GetStopReason(); payload.RunEnded.GetCause() == nil && reason != "" && reason != "end_turn" {
			f.notice("[the agent ended the turn early: %s]", reason)
		}
	}
}

func describeCall(call *messages.ToolCall) string {
	title := cmp.Or(call.GetTitle(), call.GetId(), "a tool call")
	if call.GetKind() == "" {
		return title
	}
	return title + " (" + call.GetKind() + ")"
}
