package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) diffVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff NAME",
		Short: "Print what has changed in a session's files, as a patch",
		Long: `Print what has changed in a session's files since it began, or in one run, as a patch that git apply takes.

The session needs --worktree or --checkpoints. Ignored files are left out.`,
		Example: `  runtime diff fix-ci --stat
  runtime diff fix-ci --run 17
  runtime diff fix-ci | git apply`,
		Args: takes("NAME"),
	}
	request := new(messages.DiffRequest)
	cmd.Flags().Var(id(&request.Run), "run", "the `ID` of one run, or of a rewind (default: the whole session)")
	cmd.Flags().BoolVar(&request.Stat, "stat", false, "print a line for each file in place of the patch")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session = args[0]
		defer a.Progress("comparing the files")()
		response, err := a.api.Diff(ctx, request)
		switch {
		case err != nil:
			return err
		case a.json:
			return a.printJSON(response)
		case len(response.GetPatch()) == 0:
			a.notice("no file has changed")
		}
		a.Out.Print(string(response.GetPatch()))
		return nil
	})
	return cmd
}
