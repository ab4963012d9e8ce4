package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) resetVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset NAME",
		Short: "Give a session a fresh context with the same settings",
		Long:  "Give a session a fresh context with the same settings. Its history is kept for you, but no agent sees it again.",
		Example: `  runtime reset fix-ci
  runtime reset fix-ci --restart`,
		Args: takes("NAME"),
	}
	restart := cmd.Flags().Bool("restart", false, "start the agent's process anew as well")
	var key string
	keyFlag(cmd, &key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		return a.change(ctx, args[0], "starting a fresh context", "reset", func() (changed, error) {
			return a.api.Reset(ctx, &messages.ResetRequest{Session: args[0], Restart: *restart, Env: home.AgentEnv(), Key: key})
		})
	})
	return cmd
}
