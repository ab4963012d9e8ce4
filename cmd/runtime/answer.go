package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/agentruntime/agentruntime/internal/core/question"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) answerVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "answer NAME (FIELD=VALUE... | --decline)",
		Short: "Answer an agent's question",
		Long: `Answer the oldest open question. "runtime show" lists them, with their fields. It fails if there is none.

A question with one field takes a bare VALUE. Repeat a field to give it a list.
An answer that does not fit is refused, and the question stays open.`,
		Example: `  runtime answer fix-ci sqlite
  runtime answer fix-ci database=sqlite replicas=3
  runtime answer fix-ci --decline --question 23`,
		Args: func(cmd *cobra.Command, args []string) error { return takes("NAME")(cmd, args[:min(len(args), 1)]) },
	}
	request := new(messages.AnswerRequest)
	cmd.Flags().Var(id(&request.Question), "question", "answer the question with this `ID`")
	cmd.Flags().BoolVar(&request.Decline, "decline", false, "tell the agent to go on without an answer")
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session = args[0]
		outcome := "declined"
		if !request.GetDecline() {
			if err := a.fillIn(ctx, request, args[1:]); err != nil {
				return err
			}
			outcome = "answered"
		} else if len(args) > 1 {
			return usageError("give either an answer or --decline")
		}
		response, err := a.api.Answer(ctx, request)
		if err != nil {
			return err
		}
		return a.done(response, "%s question %d", outcome, response.GetQuestion())
	})
	return cmd
}

// fillIn reads the arguments as the fields of an open question, and ties the request to that one.
func (a *app) fillIn(ctx context.Context, request *messages.AnswerRequest, args []string) error {
	open, err := a.answerable(ctx, request)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(open, func(q *messages.QuestionAsked) bool {
		return request.GetQuestion() == 0 || request.GetQuestion() == q.GetId()
	})
	switch {
	case len(open) == 0:
		return fmt.Errorf("session %q has no open question", request.GetSession())
	case at < 0:
		return fmt.Errorf("question %d is not open; see those that are with: %s", request.GetQuestion(), a.command("show", request.GetSession()))
	case len(args) == 0 && len(open[at].GetFields()) > 0:
		return usageError("the answer is missing; give FIELD=VALUE or --decline. The question is:\n%s", indent(question.Describe(open[at])))
	}
	request.Question = open[at].GetId()
	request.Values, err = question.Parse(open[at], args)
	return err
}

// answerable returns the open questions or, for a repeat, the one that it answered before.
func (a *app) answerable(ctx context.Context, request *messages.AnswerRequest) ([]*messages.QuestionAsked, error) {
	asked := map[uint64]*messages.QuestionAsked{}
	done, err := a.doneBefore(ctx, request.GetSession(), request.GetKey(), func(event *messages.Event) {
		if one := event.GetQuestionAsked(); one != nil {
			asked[one.GetId()] = one
		}
	})
	if err != nil {
		return nil, err
	}
	packed, before := new(anypb.Any), new(messages.AnswerResponse)
	if proto.Unmarshal(done.GetResponse(), packed) == nil && packed.UnmarshalTo(before) == nil && asked[before.GetQuestion()] != nil {
		return []*messages.QuestionAsked{asked[before.GetQuestion()]}, nil
	}
	response, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: request.GetSession()})
	return response.GetSession().GetQuestions(), err
}

// possibleAnswers is for completion.
func possibleAnswers(session *messages.SessionInfo) (words []string) {
	for _, asked := range session.GetQuestions() {
		for _, field := range asked.GetFields() {
			if len(field.GetChoices()) == 0 {
				words = append(words, field.GetName()+"=")
			}
			for _, choice := range field.GetChoices() {
				words = append(words, field.GetName()+"="+choice.GetValue())
			}
		}
	}
	return words
}
