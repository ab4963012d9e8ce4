package main

import (
	"context"
	"fmt"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// permissionDialog asks whether the agent may make a tool call.
type permissionDialog struct {
	request *messages.PermissionRequested
	// call may say more than the request, if its updates came later.
	call *work.Call
}

func (d *permissionDialog) name() string { return fmt.Sprintf("request %d", d.request.GetId()) }

func (d *permissionDialog) describe() (heading, details string) {
	call := d.call.Latest(d.request)
	return "[permission] " + steps.Whose(d.request.GetChild()) + summary(call), underSummary(call)
}

// underSummary returns all of a request's call that its summary may lack.
func underSummary(call *messages.ToolCall) string {
	if title := work.UnsaidTitle(call); title != "" {
		return "title: " + terminal.Line(title) + "\n" + work.Describe(call)
	}
	return work.Describe(call)
}

func (*permissionDialog) prompt() string { return `Allow it? ("always" stores a rule) [y/n] ` }

func (d *permissionDialog) take(line string) reply {
	if request := chat.Permit(line); request != nil {
		return d.reply(request)
	}
	return nil
}

func (d *permissionDialog) refusal() (_ reply, why string) {
	return d.reply(&messages.PermitRequest{}), "--allow PATTERN or --permissions allow would allow it"
}

func (d *permissionDialog) elsewhere(a *app, session string) string {
	return "waiting for allow or deny, as in: " + a.command("permit", session, "allow", "--request", fmt.Sprint(d.request.GetId()))
}

func (d *permissionDialog) reply(request *messages.PermitRequest) reply {
	return func(ctx context.Context, a *app, session string) error {
		request.Session, request.Request = session, d.request.GetId()
		_, err := a.api.Running().Permit(ctx, request)
		return err
	}
}
