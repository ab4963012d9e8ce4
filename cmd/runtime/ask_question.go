package main

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/core/question"
	"github.com/agentruntime/agentruntime/messages"
)

// questionDialog fills in the agent's form, with a line for each field.
type questionDialog struct {
	asked *messages.QuestionAsked
	// values has an entry for each field so far, which is null if it was skipped.
	values []*structpb.Value
}

func (d *questionDialog) name() string { return fmt.Sprintf("question %d", d.asked.GetId()) }

func (d *questionDialog) describe() (heading, details string) {
	heading, details, _ = strings.Cut(question.Describe(d.asked), "\n")
	return "[question] " + steps.Whose(d.asked.GetChild()) + strings.TrimSpace(heading), details
}

func (d *questionDialog) prompt() string {
	if len(d.asked.GetFields()) == 0 {
		return "Do you agree? [y/n] "
	}
	field, hints := d.asked.GetFields()[len(d.values)], ""
	if field.GetType() == "array" {
		hints += "spaces between values, "
	}
	if !field.GetRequired() {
		hints += "Enter skips it, "
	}
	return fmt.Sprintf("%s (%s/decline gives no answer): ", field.GetName(), hints)
}

func (d *questionDialog) take(line string) reply {
	fields, line := d.asked.GetFields(), strings.TrimSpace(line)
	switch word := strings.ToLower(line); {
	case word == "/decline", len(fields) == 0 && (word == "n" || word == "no"):
		return d.reply(&messages.AnswerRequest{Decline: true})
	case len(fields) == 0 && (word == "y" || word == "yes"):
		return d.reply(&messages.AnswerRequest{})
	case len(fields) == 0, line == "" && fields[len(d.values)].GetRequired():
		return nil
	}
	if d.values = append(d.values, typedValue(fields[len(d.values)], validText(line))); len(d.values) < len(fields) {
		return nil
	}
	form := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for i, field := range fields {
		form.Fields[field.GetName()] = d.values[i]
	}
	d.values = nil // A refused answer is asked for again from the first field.
	return d.reply(&messages.AnswerRequest{Values: form})
}

// typedValue leaves it to the runtime to read the text as the field's type.
func typedValue(field *messages.QuestionField, line string) *structpb.Value {
	if line == "" {
		return structpb.NewNullValue()
	}
	words, err := chat.Split(line)
	if field.GetType() != "array" || err != nil {
		return structpb.NewStringValue(line)
	}
	list := new(structpb.ListValue)
	for _, word := range words {
		list.Values = append(list.Values, structpb.NewStringValue(word))
	}
	return structpb.NewListValue(list)
}

func (d *questionDialog) refusal() (_ reply, why string) {
	return d.reply(&messages.AnswerRequest{Decline: true}), "the question is declined"
}

func (d *questionDialog) elsewhere(a *app, session string) string {
	var words []string
	if len(d.asked.GetFields()) > 0 {
		words = []string{"FIELD=VALUE"}
	}
	return "waiting for an answer or --decline, as in: " + a.command("answer", session, append(words, "--question", fmt.Sprint(d.asked.GetId()))...)
}

func (d *questionDialog) reply(request *messages.AnswerRequest) reply {
	return func(ctx context.Context, a *app, session string) error {
		request.Session, request.Question = session, d.asked.GetId()
		_, err := a.api.Running.Answer(ctx, request)
		return err
	}
}
