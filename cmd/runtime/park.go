package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) parkVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "park NAME",
		Short:   "End a session's agent until the next prompt",
		Example: "  runtime park fix-ci",
		Args:    takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			response, err := a.api.Park(ctx, &messages.ParkRequest{Session: args[0]})
			if err != nil {
				return err
			}
			return a.done(response, "parked %s", args[0])
		}),
	}
}
