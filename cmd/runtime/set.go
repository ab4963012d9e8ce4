package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) setVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Change a session's settings",
		Long: `Change a session's settings. A live agent must put them in force before they are stored.
The model, the mode and the options need an idle session. All else can change while a run is in progress.
An empty --instructions removes them, and 0 removes a budget or the --request-timeout.`,
		Example: `  runtime set fix-ci --model large --option effort=high
  runtime set fix-ci --unset effort
  runtime set fix-ci --permissions reads
  runtime set fix-ci --deny 'git push *' --remove-rule 'src/**'
  runtime set fix-ci --budget-cost 20 --instructions-file rules.md
  runtime set fix-ci --label column=done --unlabel urgent`,
		Args: takes("NAME"),
	}
	request := &messages.SetRequest{Config: settingsFlags(cmd)}
	permissionsFlag(cmd, &request.Permissions)
	cmd.Flags().StringArrayVar(&request.Unset, "unset", nil, "the `ID` of an option to leave to the agent from now on (repeatable)")
	rulesFlags(cmd, &request.Rules)
	cmd.Flags().StringArrayVar(&request.RemoveRules, "remove-rule", nil, "remove the rule with this `PATTERN` (repeatable)")
	cmd.Flags().Var(pair(&request.Labels), "label", "a label to add or replace, as `KEY=VALUE` (repeatable)")
	cmd.Flags().Var(parsed(func(key string) error {
		if request.RemoveLabels = append(request.RemoveLabels, key); key == "" || strings.Contains(key, "=") {
			return errors.New("it needs the label's key alone")
		}
		return nil
	}), "unlabel", "remove the label with this `KEY` (repeatable)")
	standing := standingFlags(cmd)
	keyFlag(cmd, &request.Key)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		changes := []string{
			"model", "mode", "option", "unset", "permissions", "allow", "deny", "remove-rule", "label", "unlabel",
			"instructions", "instructions-file", "budget-tokens", "budget-cost", "request-timeout",
		}
		if !slices.ContainsFunc(changes, cmd.Flags().Changed) {
			return errors.New("there is nothing to set; give one of --" + strings.Join(changes, ", --"))
		}
		return nil
	}
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		if err := standing.read(ctx); err != nil {
			return err
		}
		request.Session, request.Env = args[0], home.AgentEnv()
		request.Instructions, request.Budget, request.RequestTimeout = standing.instructions, standing.budget, standing.requestTimeout
		return a.change(ctx, args[0], "applying the settings", "set", func() (changed, error) {
			return a.api.Set(ctx, request)
		})
	})
	return cmd
}
