package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) permitVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "permit NAME (allow | deny | --option ID)",
		Short: "Answer an agent's permission request",
		Long:  `Answer the oldest open permission request. "runtime show" lists them, with the agent's options. It fails if there is none.`,
		Example: `  runtime permit fix-ci allow
  runtime permit fix-ci allow --always
  runtime permit fix-ci deny --request 23
  runtime permit fix-ci --option acceptEdits`,
		Args: takes("NAME", "[allow or deny]"),
	}
	request := new(messages.PermitRequest)
	cmd.Flags().Var(id(&request.Request), "request", "answer the request with this `ID`")
	cmd.Flags().BoolVar(&request.Always, "always", false, "store a rule that gives this answer to exactly this request from now on")
	cmd.Flags().Var(word(&request.OptionId), "option", "choose the agent's own option with this `ID`")
	cmd.MarkFlagsMutuallyExclusive("always", "option")
	_ = cmd.RegisterFlagCompletionFunc("option", a.ofSession(optionIDs))
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		switch option := request.GetOptionId() != ""; {
		case option && len(args) > 1:
			return errors.New("give either --option, or allow or deny")
		case !option && len(args) == 1:
			return errors.New("allow or deny is missing")
		}
		return nil
	}
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session = args[0]
		outcome := fmt.Sprintf("chose %q for", request.GetOptionId())
		if len(args) > 1 {
			answer := strings.ToLower(args[1])
			if outcome = map[string]string{"allow": "allowed", "deny": "denied"}[answer]; outcome == "" {
				return usageError("the answer must be allow or deny, not %q", args[1])
			}
			request.Allow = answer == "allow"
		}
		response, err := a.api.Permit(ctx, request)
		if err != nil {
			return err
		}
		if request.GetAlways() {
			return a.done(response, "%s request %d, and stored a rule for it", outcome, response.GetRequest())
		}
		return a.done(response, "%s request %d", outcome, response.GetRequest())
	})
	return cmd
}

func optionIDs(session *messages.SessionInfo) (words []string) {
	for _, request := range session.GetRequests() {
		for _, option := range request.GetOptions() {
			words = append(words, option.GetId())
		}
	}
	return words
}
