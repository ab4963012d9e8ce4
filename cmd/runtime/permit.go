package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) permitVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "permit NAME allow|deny",
		Short: "Answer an agent's permission request",
		Long:  `Answer the oldest open permission request. "runtime show" lists them. It fails if there is none.`,
		Example: `  runtime permit fix-ci allow
  runtime permit fix-ci deny --request 23`,
		Args: takes("NAME", "allow or deny"),
	}
	request := new(messages.PermitRequest)
	cmd.Flags().Var(id(&request.Request), "request", "answer the request with this `ID`")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		answer := strings.ToLower(args[1])
		outcome, ok := map[string]string{"allow": "allowed", "deny": "denied"}[answer]
		if !ok {
			return usageError("the answer must be allow or deny, not %q", args[1])
		}
		request.Session, request.Allow = args[0], answer == "allow"
		response, err := a.api.Permit(ctx, request)
		if err != nil {
			return err
		}
		return a.done(response, "%s request %d", outcome, response.GetRequest())
	})
	return cmd
}
