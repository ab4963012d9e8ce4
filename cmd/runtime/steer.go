package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) steerVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "steer NAME TEXT",
		Short: "Interrupt the run in progress with a new message",
		Long: `Interrupt the run in progress, and go on with it from a new message. Whoever waits for the run gets the reply.
A TEXT of "-" reads stdin. It fails if there is no run.`,
		Example: `  runtime steer fix-ci "Leave the tests alone; fix the code"`,
		Args:    takes("NAME", "[TEXT]"),
	}
	files := cmd.Flags().StringArray("file", nil, "an image or another `FILE` to send along (repeatable)")
	var key string
	keyFlag(cmd, &key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		content, err := a.content(ctx, args[1:], *files)
		if err != nil {
			return err
		}
		response, err := a.api.Steer(ctx, &messages.SteerRequest{Session: args[0], Content: content, Key: key})
		if err != nil {
			return err
		}
		return a.done(response, "steered run %d", response.GetRun())
	})
	return cmd
}
