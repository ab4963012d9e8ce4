package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) forkVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork NAME NEW",
		Short: "Create a session from another's conversation and settings",
		Long:  "Create a session from another's conversation and settings. It starts no agent until its first prompt.",
		Example: `  runtime fork fix-ci other-idea
  runtime fork fix-ci before-the-rewrite --run 17`,
		Args: takes("NAME", "NEW"),
	}
	request := new(messages.ForkRequest)
	cmd.Flags().Var(id(&request.Run), "run", "the `ID` of the last run to take over (default: all that have ended)")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session, request.Name = args[0], args[1]
		response, err := a.api.Fork(ctx, request)
		if err != nil {
			return err
		}
		return a.doneWith("created", response.GetSession())
	})
	return cmd
}
