package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) searchVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search WORDS...",
		Short: "Find messages and replies in all sessions",
		Long: `Find the messages and replies that have all the words, in any case, newest first.

No character has a special meaning. Put -- before words that begin with a dash.
With no match it prints nothing, and succeeds.`,
		Example: `  runtime search cache expiry
  runtime search --label team=infra --limit 5 -- --no-verify`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("WORDS are missing")
			}
			return nil
		},
	}
	request := new(messages.SearchRequest)
	var limit uint32
	cmd.Flags().Var(pair(&request.Labels), "label", "only in sessions with this label, as `KEY=VALUE` (repeatable)")
	cmd.Flags().Var(count(&limit), "limit", "print only the newest `N` matches")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Query = validText(strings.Join(args, " "))
		return a.search(ctx, request, limit)
	})
	return cmd
}

// search prints up to limit matches, or all if that is zero.
func (a *app) search(ctx context.Context, request *messages.SearchRequest, limit uint32) error {
	const pageSize = 200
	for printed := uint32(0); limit == 0 || printed < limit; {
		if request.PageSize = pageSize; limit > 0 {
			request.PageSize = min(pageSize, limit-printed)
		}
		page, err := a.api.Search(ctx, request)
		if err != nil {
			return err
		}
		for _, match := range page.GetMatches() {
			if err := a.printMatch(match); err != nil {
				return err
			}
			printed++
		}
		if err := a.flush(); err != nil {
			return err
		}
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			break
		}
	}
	return nil
}

// printMatch keeps a match on one line, so that its text cannot pose as another.
func (a *app) printMatch(match *messages.SearchMatch) error {
	if a.json {
		return a.printJSON(match)
	}
	item := match.GetItem()
	speaker := enumWord(item.GetKind(), "HISTORY_KIND_")
	if item.GetRun() != 0 {
		speaker += fmt.Sprintf(" (run %d)", item.GetRun())
	}
	if item.GetRewound() {
		speaker = "[rewound] " + speaker
	}
	fmt.Fprintln(a.Out, terminal.Line(fmt.Sprintf("%s  %s: %s", match.GetName(), speaker, strings.TrimSpace(item.GetText()))))
	return nil
}
