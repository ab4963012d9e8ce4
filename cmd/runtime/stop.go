package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) stopVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop NAME",
		Short: "Stop what a session is doing",
		Long:  "Stop what a session is doing, in a turn or outside one. It returns once the run has ended, and succeeds if there is none.",
		Example: `  runtime stop fix-ci
  runtime stop fix-ci --run 17
  runtime stop fix-ci --all`,
		Args: takes("NAME"),
	}
	request := new(messages.StopRequest)
	cmd.Flags().Var(id(&request.Run), "run", "stop only the run with this `ID`, queued or not")
	cmd.Flags().BoolVar(&request.All, "all", false, "cancel the queued runs too")
	cmd.MarkFlagsMutuallyExclusive("run", "all")
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session = args[0]
		defer a.Progress("stopping")()
		response, err := a.api.Stop(ctx, request)
		if err != nil || !a.json {
			return err
		}
		return a.printJSON(response)
	})
	return cmd
}
