package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) runsVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "runs NAME",
		Short: "List a session's runs, with how each ended and what it spent",
		Example: `  runtime runs fix-ci
  runtime runs fix-ci --key nightly-42 --json`,
		Args: takes("NAME"),
	}
	request := &messages.ListRunsRequest{PageSize: 1000}
	cmd.Flags().Var(word(&request.Key), "key", "only the run whose prompt had this `KEY`")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session = args[0]
		var runs []*messages.RunSummary
		for more := true; more; more = request.GetPageToken() != "" {
			page, err := a.api.ListRuns(ctx, request)
			if err != nil {
				return err
			}
			runs, request.PageToken = append(runs, page.GetRuns()...), page.GetNextPageToken()
		}
		switch {
		case a.json:
			return printEach(a, runs)
		case len(runs) > 0:
			return a.printRuns(runs)
		case request.GetKey() != "":
			a.notice("no run of %s has that key", args[0])
		default:
			a.notice("%s has had no run", args[0])
		}
		return nil
	})
	return cmd
}

func (a *app) printRuns(runs []*messages.RunSummary) error {
	const messageBytes = 60
	table := a.table()
	table.row("RUN", "STATUS", "CAUSE", "KEY", "SENT", "SPEND", "MESSAGE")
	for _, run := range runs {
		cause := "-"
		if run.GetCause() != nil {
			cause = enumWord(run.GetCause().GetCode(), "FAILURE_CODE_")
		}
		table.row(strconv.FormatUint(run.GetId(), 10), enumWord(run.GetStatus(), "RUN_STATUS_"), cause, cmp.Or(run.GetKey(), "-"),
			localTime(run.GetCreateTime()), cmp.Or(describeSpend(run.GetSpend()), "-"), work.Line(run.GetMessage(), messageBytes))
	}
	return table.Flush()
}
