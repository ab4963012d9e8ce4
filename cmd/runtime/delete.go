package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) deleteVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "delete NAME",
		Short:   "Stop a session's runs, end its agent and remove its log",
		Example: "  runtime delete fix-ci",
		Args:    takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			response, err := a.api.DeleteSession(ctx, &messages.DeleteSessionRequest{Session: args[0]})
			if err != nil {
				return err
			}
			return a.done(response, "deleted %s", args[0])
		}),
	}
}
