package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/core/question"
	"github.com/agentruntime/agentruntime/messages"
)

// questionDialog fills in the agent's form, with a line for each field.
type questionDialog struct{ chat.Form }

func (d *questionDialog) name() string { return fmt.Sprintf("question %d", d.Asked.GetId()) }

func (d *questionDialog) describe() (heading, details string) {
	heading, details, _ = strings.Cut(question.Describe(d.Asked), "\n")
	return "[question] " + steps.Whose(d.Asked.GetChild()) + strings.TrimSpace(heading), details
}

func (d *questionDialog) prompt() string {
	if d.Field() == nil {
		return "Do you agree? [y/n] "
	}
	return fmt.Sprintf("%s (%s): ", d.Field().GetName(), strings.Join(d.Hints(), ", "))
}

func (d *questionDialog) take(line string) reply {
	if request := d.Take(validText(line)); request != nil {
		return d.reply(request)
	}
	return nil
}

func (d *questionDialog) refusal() (_ reply, why string) {
	return d.reply(&messages.AnswerRequest{Decline: true}), "the question is declined"
}

func (d *questionDialog) elsewhere(a *app, session string) string {
	var words []string
	if len(d.Asked.GetFields()) > 0 {
		words = []string{"FIELD=VALUE"}
	}
	return "waiting for an answer or --decline, as in: " + a.command("answer", session, append(words, "--question", fmt.Sprint(d.Asked.GetId()))...)
}

func (d *questionDialog) reply(request *messages.AnswerRequest) reply {
	return func(ctx context.Context, a *app, session string) error {
		request.Session, request.Question = session, d.Asked.GetId()
		_, err := a.api.Running().Answer(ctx, request)
		return err
	}
}
