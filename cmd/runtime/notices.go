package main

import (
	"context"
	"strings"

	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// showNotice shows an event if it is a notice, from the agent or the runtime.
func (a *app) showNotice(event *messages.Event) {
	notice := work.Update(event.GetOtherUpdate()).GetNotice()
	if notice == nil || a.inDrawnChat() {
		return
	}
	if c := a.inChat(); c != nil && event.GetRun() == 0 {
		// Both the verb that caused it and the chat itself read it.
		if c.between.noticed[event.GetSeq()] {
			return
		}
		c.between.noticed[event.GetSeq()] = true
	}
	label, style := "notice", terminal.Faint
	if severity := notice.GetSeverity(); severity == "warning" || severity == "error" {
		label, style = severity, terminal.Red
	}
	a.Say(style, "["+label+"] "+strings.TrimSpace(indent(notice.GetText())))
}

// showNotices shows those that are stored after an event. The verb has done its work, so a failure here does not fail it.
func (a *app) showNotices(ctx context.Context, session string, after uint64) {
	for events, err := range watch(ctx, a.api.Running(), &messages.WatchRequest{Session: session, After: after, AsStored: true}) {
		if err != nil && ctx.Err() == nil {
			a.notice("[any notices could not be read; see them with: %s]", a.command("history", session))
		}
		for _, event := range events {
			a.showNotice(event)
		}
	}
}

// showWaitForSlot shows an event if it says that the agent cannot be started yet, and reports whether it did.
func (a *app) showWaitForSlot(event *messages.Event) bool {
	waits := event.GetExecutionProgressed().GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_WAITING
	if waits && !a.inDrawnChat() {
		a.notice("[%s]", new(steps.Narrator).Remark(event))
	}
	return waits
}
