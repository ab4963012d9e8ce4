package main

import (
	"strings"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// typedReply keeps stdout for the JSON of a run that has a schema. The agent's other messages go to stderr,
// each once it is known not to be the last.
type typedReply struct {
	console *terminal.Console
	held    strings.Builder
}

// take sees every event before it is shown. Starts says that its text begins a new message.
func (r *typedReply) take(event *messages.Event, starts bool) {
	switch payload := event.GetPayload().(type) {
	case *messages.Event_AgentMessage:
		if starts {
			r.release()
		}
		r.held.WriteString(payload.AgentMessage.GetText())
	case *messages.Event_ToolCall, *messages.Event_PermissionRequested, *messages.Event_QuestionAsked,
		*messages.Event_UserMessage, *messages.Event_RunWaiting:
		r.release()
	case *messages.Event_CheckEnded:
		if !payload.CheckEnded.GetPassed() {
			r.release()
		}
	case *messages.Event_RunEnded:
		if payload.RunEnded.GetStatus() != messages.RunStatus_RUN_STATUS_COMPLETED {
			r.release()
		}
		r.console.Out.Print(payload.RunEnded.GetResult())
		r.console.Out.EndLine()
	}
}

func (r *typedReply) release() {
	if text := strings.TrimSpace(r.held.String()); text != "" {
		r.console.Say(terminal.Faint, "[agent] "+strings.TrimSpace(indent(text)))
	}
	r.held.Reset()
}
