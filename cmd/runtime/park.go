package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) parkVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "park NAME",
		Short: "End a session's agent until the next prompt",
		Long:  "End a session's agent until the next prompt. A live agent keeps the secrets that it started with, so park it when you change one.",
		Example: `  runtime park fix-ci
  runtime park fix-ci --when-idle`,
		Args: takes("NAME"),
	}
	request := new(messages.ParkRequest)
	cmd.Flags().BoolVar(&request.WhenIdle, "when-idle", false, "if it is at work, return now, and park it before its next run")
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session = args[0]
		response, err := a.api.Park(ctx, request)
		if err != nil {
			return err
		}
		if request.GetWhenIdle() {
			return a.done(response, "%s is parked, or will be before its next run", args[0])
		}
		return a.done(response, "parked %s", args[0])
	})
	return cmd
}
