package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) shutdownVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "shutdown",
		Short: "Stop the home's server",
		Long: `Stop the home's server, and return once it is gone. It succeeds if there is none.
Runs in progress are interrupted. Queued runs, and those that carry on, go on when a server next starts.`,
		Example: "  runtime shutdown",
		Args:    takes(),
		RunE: a.atHome(func(ctx context.Context, _ []string) error {
			found, err := a.api.StopServer(ctx)
			switch {
			case err != nil:
				return err
			case found:
				return a.done(&messages.ShutdownResponse{}, "the server has stopped")
			default:
				return a.done(&messages.ShutdownResponse{}, "no server is running")
			}
		}),
	}
}
