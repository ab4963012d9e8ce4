package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) reloadSkillsVerb() *cobra.Command {
	var key string
	cmd := &cobra.Command{
		Use:   "reload-skills NAME",
		Short: "Tell a session of the skills that were added or removed",
		Long: `Tell a session of the skills that were added or removed. A note of them goes with your next message.
Nothing is sent or restarted now, so the model's prompt cache stays valid.`,
		Example: "  runtime reload-skills fix-ci",
		Args:    takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			response, err := a.api.ReloadSkills(ctx, &messages.ReloadSkillsRequest{Session: args[0], Key: key})
			if err != nil {
				return err
			}
			return a.printReload(response)
		}),
	}
	keyFlag(cmd, &key)
	return cmd
}

func (a *app) printReload(reload *messages.ReloadSkillsResponse) error {
	a.warn(reload.GetWarnings())
	if a.json {
		return a.printJSON(reload)
	}
	// Without the warnings, which have gone to stderr.
	a.Out.Print(skills.Report(&messages.ReloadSkillsResponse{Added: reload.GetAdded(), Removed: reload.GetRemoved()}))
	a.Out.EndLine()
	return nil
}
