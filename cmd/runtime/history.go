package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) historyVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "history NAME",
		Short: "Print a session's transcript",
		Long:  "Print a session's transcript, from before any reset too. What a rewind took back is marked.",
		Example: `  runtime history fix-ci
  runtime history fix-ci --json | jq -r .text`,
		Args: takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			for request := (&messages.HistoryRequest{Session: args[0], PageSize: 1000}); ; {
				page, err := a.api.History(ctx, request)
				if err != nil {
					return err
				}
				for _, item := range page.GetItems() {
					if err := a.printItem(item); err != nil {
						return err
					}
				}
				if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
					return nil
				}
				if err := a.flush(); err != nil {
					return err
				}
			}
		}),
	}
}

func (a *app) printItem(item *messages.HistoryItem) error {
	if a.json {
		return a.printJSON(item)
	}
	speaker := enumWord(item.GetKind(), "HISTORY_KIND_")
	if item.GetKind() == messages.HistoryKind_HISTORY_KIND_USER {
		speaker += fmt.Sprintf(" (run %d)", item.GetRun())
	}
	if item.GetRewound() {
		speaker = "[rewound] " + speaker
	}
	// Later lines are indented, so that none can pose as another speaker's.
	text := terminal.Neutralise(strings.TrimRight(item.GetText(), "\r\n"))
	fmt.Fprintf(a.Out, "%s: %s\n", speaker, strings.ReplaceAll(text, "\n", "\n  "))
	return nil
}
