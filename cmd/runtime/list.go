package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) listVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the sessions",
		Example: `  runtime list
  runtime list --label team=infra --json`,
		Args: takes(),
	}
	request := &messages.ListSessionsRequest{PageSize: 1000}
	cmd.Flags().Var(pair(&request.Labels), "label", "only sessions with this label, as `KEY=VALUE` (repeatable)")
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) error {
		for {
			page, err := a.api.ListSessions(ctx, request)
			if err != nil {
				return err
			}
			if err := a.printSessions(page.GetSessions(), request); err != nil {
				return err
			}
			if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
				return nil
			}
			if err := a.flush(); err != nil {
				return err
			}
		}
	})
	return cmd
}

func (a *app) printSessions(sessions []*messages.SessionInfo, request *messages.ListSessionsRequest) error {
	if a.json {
		for _, session := range sessions {
			if err := a.printJSON(session); err != nil {
				return err
			}
		}
		return nil
	}
	table := a.table()
	switch {
	case request.GetPageToken() != "":
	case len(sessions) > 0:
		table.row("NAME", "STATE", "AGENT", "MODEL", "MODE", "UPDATED", "FOLDER")
	case len(request.GetLabels()) > 0:
		a.notice("no session has those labels")
	default:
		a.notice("no sessions; create one with: %s", a.command("new", "NAME", "--agent", "demo"))
	}
	for _, s := range sessions {
		table.row(s.GetName(), state(s), s.GetAgent(), cmp.Or(s.GetConfig().GetModel(), "-"), cmp.Or(s.GetConfig().GetMode(), "-"),
			s.GetUpdateTime().AsTime().Local().Format(time.DateTime), s.GetCwd())
	}
	return table.Flush()
}
