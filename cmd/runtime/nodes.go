package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) nodesVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "nodes",
		Short: "List the cluster's nodes, and where their configurations differ",
		Example: `  runtime nodes
  runtime nodes --addr https://node-a:7443 --json`,
		Args: takes(),
		RunE: a.atHome(func(ctx context.Context, _ []string) error {
			list, err := a.api.ListNodes(ctx, &messages.ListNodesRequest{})
			if err != nil {
				return err
			}
			// The scripted agent's command names its node's home, so it is never the same.
			list.Differences = slices.DeleteFunc(list.Differences, func(d *messages.NodeDifference) bool { return d.GetItem() == "agents."+demo.Name })
			if a.json {
				return a.printJSON(list)
			}
			return a.printNodes(list)
		}),
	}
}

func (a *app) printNodes(list *messages.ListNodesResponse) error {
	table := a.table()
	table.row("NODE", "STATE", "SESSIONS", "LIVE", "LEASE LEFT", "AGENTS")
	for _, n := range list.GetNodes() {
		state := "serving"
		if n.GetDraining() {
			state = "draining"
		}
		table.row(n.GetName(), state, fmt.Sprint(n.GetSessions()), fmt.Sprint(n.GetLiveSessions()),
			n.GetLeaseLeft().AsDuration().Round(100*time.Millisecond).String(), cmp.Or(strings.Join(n.GetAgents(), ", "), "-"))
	}
	if len(list.GetDifferences()) == 0 {
		defer a.notice("their configurations are the same")
		return table.Flush()
	}
	table.row()
	table.row("DIFFERS", "NODE", "HAS")
	for _, difference := range list.GetDifferences() {
		item := difference.GetItem()
		for _, n := range list.GetNodes() {
			table.row(item, n.GetName(), cmp.Or(difference.GetValues()[n.GetName()], "(missing)"))
			item = ""
		}
	}
	return table.Flush()
}
