package main

import "github.com/agentruntime/agentruntime/messages"

// progress follows what the user is waiting for.
func (f *follower) progress(event *messages.Event) {
	switch payload := event.GetPayload().(type) {
	case *messages.Event_RunStarted:
		f.doing = "preparing the message"
	case *messages.Event_WorkspaceProgressed:
		f.doing = "preparing the worktree"
	case *messages.Event_ExecutionStarted:
		f.doing = "starting " + payload.ExecutionStarted.GetAgent()
	case *messages.Event_ExecutionProgressed:
		if payload.ExecutionProgressed.GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_RESTORING {
			f.doing = "restoring the settings"
		}
	case *messages.Event_PromptSent, *messages.Event_ToolCall, *messages.Event_AgentThought:
		// Outside a chat the reply may be going to a pager, which the line would draw over.
		if f.doing = ""; f.keyboard() != nil {
			f.doing = "working"
		}
	case *messages.Event_AgentMessage, *messages.Event_RunWaiting:
		f.doing = ""
	}
}
