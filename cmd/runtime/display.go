package main

import (
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// display sends the agent's text to stdout, and what else is worth knowing to stderr.
type display struct {
	*app
	tools  toolLines
	joiner work.Joiner
	steps  steps.Narrator
	// typed is set for a run that has a schema.
	typed *typedReply
	// whose holds the start of the line for each open request of a child.
	whose map[uint64]string
	// plan is the list of steps as it was last shown.
	plan string
}

// show takes an event as it is stored, and the call that it is about, if any.
func (d *display) show(event *messages.Event, call *work.Call) {
	gap, starts := d.joiner.Note(event)
	if event.GetUserMessage().GetOptions().GetSchema() != "" {
		d.typed = &typedReply{console: d.Console}
	}
	if d.typed != nil {
		d.typed.take(event, starts)
	}
	switch payload := event.GetPayload().(type) {
	case *messages.Event_AgentMessage:
		d.tools.release()
		if d.typed == nil {
			d.showText(gap, payload.AgentMessage.GetText())
		}
		if payload.AgentMessage.GetContent() != nil {
			d.notice("[the agent sent an image or a file, which is in event %d]", event.GetSeq())
		}
	case *messages.Event_ToolCall:
		typed := work.Typed(payload.ToolCall)
		d.tools.started(typed)
		d.showPlan(typed.GetSteps())
	case *messages.Event_ToolCallUpdate:
		merged := call.Merged()
		if call.Underway() || work.Finished(merged) {
			d.tools.changed(merged)
		}
		d.showPlan(merged.GetSteps())
	case *messages.Event_OtherUpdate:
		d.showPlan(work.Update(payload.OtherUpdate).GetPlan().GetSteps())
		d.showNotice(event)
	case *messages.Event_PermissionRequested:
		d.tools.release()
		if request := payload.PermissionRequested; request.GetChild() != nil {
			d.whose[request.GetId()] = steps.Whose(request.GetChild())
		}
	case *messages.Event_PermissionResolved:
		d.showDenial(payload.PermissionResolved, call)
	case *messages.Event_Usage, *messages.Event_PromptAccepted: // They may come between a call and its command.
	default:
		d.tools.release()
		d.showStep(event)
	}
}

func (d *display) showText(gap, text string) {
	if gap == "\n\n" {
		// On a terminal, a line on stderr has ended the last message's line already.
		d.Out.EndLine()
		gap = "\n"
	}
	d.Out.Print(gap)
	d.Out.Print(text)
}

func (d *display) showPlan(list []*messages.PlanStep) {
	if len(list) == 0 {
		return
	}
	if plan := work.Steps(list); plan != d.plan {
		d.plan = plan
		d.Say(terminal.Faint, "[plan]\n"+indent(plan))
	}
}

func (d *display) showDenial(answer *messages.PermissionResolved, call *work.Call) {
	whose := d.whose[answer.GetId()]
	delete(d.whose, answer.GetId())
	switch {
	case answer.GetOutcome() != messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED:
	case answer.GetRule() != "":
		d.notice("[request %d was denied by the rule %s] %s", answer.GetId(), terminal.Command(answer.GetRule()), whose+summary(call.Merged()))
	default:
		d.notice("[request %d was denied] %s", answer.GetId(), whose+summary(call.Merged()))
	}
}

// showStep shows what the runtime itself does.
func (d *display) showStep(event *messages.Event) {
	if step, ok := d.steps.Note(event); ok {
		d.Out.EndLine() // Where both outputs go to one file, it would run into the reply.
		if d.notice("[%s]", step.Heading); step.Details != "" {
			d.Say(terminal.Faint, indent(step.Details))
		}
		return
	}
	switch payload := event.GetPayload().(type) {
	case *messages.Event_BackgroundWork:
		if payload.BackgroundWork.GetActive() {
			d.notice("[the agent is working outside a turn]")
		}
	case *messages.Event_UserMessage:
		if payload.UserMessage.GetSteer() {
			d.notice("[steered by a new message]")
		}
	case *messages.Event_AttemptEnded:
		if payload.AttemptEnded.GetRefused() {
			d.Out.EndLine() // Any text so far was the agent's error, and must not run into the reply.
		}
	case *messages.Event_RunEnded:
		d.showChanges(payload.RunEnded.GetFiles())
	}
	if remark := d.steps.Remark(event); remark != "" {
		d.notice("[%s]", remark)
	}
}
