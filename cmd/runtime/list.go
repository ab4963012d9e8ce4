package main

import (
	"cmp"
	"context"
	"slices"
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
	request := new(messages.ListSessionsRequest)
	cmd.Flags().Var(pair(&request.Labels), "label", "only sessions with this label, as `KEY=VALUE` (repeatable)")
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) error {
		sessions, err := a.sessions(ctx, request)
		if err != nil {
			return err
		}
		return a.printSessions(sessions, request)
	})
	return cmd
}

func (a *app) sessions(ctx context.Context, request *messages.ListSessionsRequest) (all []*messages.SessionInfo, _ error) {
	for request.PageSize = 1000; ; {
		page, err := a.api.ListSessions(ctx, request)
		all = append(all, page.GetSessions()...)
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return all, err
		}
	}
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
	// Sessions have a node only in a cluster.
	clustered := slices.ContainsFunc(sessions, func(s *messages.SessionInfo) bool { return s.GetNode() != "" })
	row := func(node string, cells ...string) {
		if clustered {
			cells = slices.Insert(cells, 2, node)
		}
		table.row(cells...)
	}
	switch {
	case len(sessions) > 0:
		row("NODE", "NAME", "STATE", "AGENT", "MODEL", "MODE", "UPDATED", "FOLDER")
	case len(request.GetLabels()) > 0:
		a.notice("no session has those labels")
	default:
		a.notice("no sessions; create one with: %s", a.command("new", "NAME", "--agent", "demo"))
	}
	for _, s := range sessions {
		row(cmp.Or(s.GetNode(), "-"), s.GetName(), state(s), s.GetAgent(), cmp.Or(s.GetConfig().GetModel(), "-"), cmp.Or(s.GetConfig().GetMode(), "-"),
			s.GetUpdateTime().AsTime().Local().Format(time.DateTime), s.GetCwd())
	}
	return table.Flush()
}
