package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) switchVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "switch NAME (--agent AGENT | --profile PROFILE)",
		Short: "Move a session's conversation to another agent",
		Long:  "Move a session's conversation to another agent. If that fails, the session stays where it was.",
		Example: `  runtime switch fix-ci --agent codex
  runtime switch fix-ci --profile review --option effort=high`,
		Args: takes("NAME"),
	}
	request := &messages.SwitchRequest{Config: settingsFlags(cmd)}
	targetFlags(cmd, &request.Agent, &request.Profile)
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session, request.Env = args[0], home.AgentEnv()
		return a.change(ctx, args[0], "starting "+cmp.Or(request.GetAgent(), request.GetProfile()), "switched", func() (changed, error) {
			return a.api.Switch(ctx, request)
		})
	})
	return cmd
}
