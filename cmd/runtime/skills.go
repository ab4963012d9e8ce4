package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) skillsVerb() *cobra.Command {
	return &cobra.Command{
		Use:     "skills NAME",
		Short:   "List the skills that a session can use",
		Example: "  runtime skills fix-ci",
		Args:    takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			response, err := a.api.ListSkills(ctx, &messages.ListSkillsRequest{Session: args[0]})
			if err != nil {
				return err
			}
			a.warn(response.GetWarnings())
			if a.json {
				return a.printJSON(response)
			}
			if len(response.GetSkills()) == 0 {
				a.notice("no skills; add one as .agents/skills/NAME/SKILL.md in the session's working folder")
			}
			table := a.table()
			for _, skill := range response.GetSkills() {
				table.row(skill.GetName(), strings.TrimSpace(skill.GetDescription()))
			}
			return table.Flush()
		}),
	}
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.notice("warning: %s", warning)
	}
}
