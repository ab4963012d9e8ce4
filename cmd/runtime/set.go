package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) setVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Change a session's settings",
		Long: `Change a session's settings. A live agent must put them in force before they are stored.
Only --permissions and the rules can change while a run is in progress.`,
		Example: `  runtime set fix-ci --model large --option effort=high
  runtime set fix-ci --unset effort
  runtime set fix-ci --permissions reads
  runtime set fix-ci --deny 'git push *' --remove-rule 'src/**'`,
		Args: takes("NAME"),
	}
	request := &messages.SetRequest{Config: settingsFlags(cmd)}
	permissionsFlag(cmd, &request.Permissions)
	cmd.Flags().StringArrayVar(&request.Unset, "unset", nil, "the `ID` of an option to leave to the agent from now on (repeatable)")
	rulesFlags(cmd, &request.Rules)
	cmd.Flags().StringArrayVar(&request.RemoveRules, "remove-rule", nil, "remove the rule with this `PATTERN` (repeatable)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !slices.ContainsFunc([]string{"model", "mode", "option", "unset", "permissions", "allow", "deny", "remove-rule"}, cmd.Flags().Changed) {
			return errors.New("there is nothing to set; give --model, --mode, --option, --unset, --permissions, --allow, --deny or --remove-rule")
		}
		return nil
	}
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session, request.Env = args[0], home.AgentEnv()
		defer a.noticesFromNow(ctx, args[0])()
		defer a.Progress("applying the settings")()
		response, err := a.api.Set(ctx, request)
		if err != nil {
			return err
		}
		return a.doneWith("set", response.GetSession())
	})
	return cmd
}
