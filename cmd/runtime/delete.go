package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) deleteVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "delete NAME",
		Short: "Stop a session's runs, end its agent and remove its log",
		Long: `Stop a session's runs, end its agent and remove its log and its checkpoints.

What is left in a worktree is first committed to its branch. If that fails, nothing is removed.
The worktree then goes, with its ignored files, and the branch stays.`,
		Example: "  runtime delete fix-ci",
		Args:    takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			defer a.Progress("deleting")()
			response, err := a.api.DeleteSession(ctx, &messages.DeleteSessionRequest{Session: args[0]})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(response)
			}
			a.notice("deleted %s", args[0])
			a.showRemoval(response)
			return nil
		}),
	}
}
