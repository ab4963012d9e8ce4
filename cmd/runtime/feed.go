package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) watchVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print each session, and then every change, creation and deletion",
		Long: `Print each session, and then a line for every change, creation and deletion, until Ctrl-C.
A change is one of state, name, title, labels, runs or requests.

It goes on through a restart of the server. With --json, a line's cursor resumes the feed
and loses nothing that came after that line.`,
		Example: `  runtime watch
  runtime watch --label team=infra --json
  runtime watch --json --cursor "$cursor"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("watch follows all sessions, and takes no name; follow one with: %s", a.command("events", args[0], "--follow"))
			}
			return nil
		},
	}
	request := new(messages.WatchSessionsRequest)
	cmd.Flags().Var(pair(&request.Labels), "label", "only sessions with this label, as `KEY=VALUE` (repeatable)")
	cmd.Flags().Var(word(&request.Cursor), "cursor", "go on from this `CURSOR` of an earlier watch")
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) error {
		cursor := request.GetCursor()
		for response, err := range responses(ctx, a.api.WatchSessions, request) {
			if err != nil {
				if cursor != request.GetCursor() {
					a.notice("go on from here with: %s", terminal.Command("--cursor", cursor))
				}
				return err
			}
			if cursor, err = a.printChanges(response, cursor); err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

// printChanges takes the cursor from before a response, and returns the one after it.
func (a *app) printChanges(response *messages.WatchSessionsResponse, cursor string) (string, error) {
	after := cmp.Or(response.GetCursor(), cursor)
	for i, change := range response.GetChanges() {
		// The new cursor lies past the whole response, so on an earlier line it would skip the rest.
		if i == len(response.GetChanges())-1 {
			cursor = after
		}
		if !a.json {
			fmt.Fprintln(a.Out, terminal.Line(describeChange(change)))
		} else if err := a.printJSONWith(change, "cursor", cursor); err != nil {
			return cursor, err
		}
	}
	return after, a.flush()
}

func describeChange(change *messages.SessionChange) string {
	session, state := change.GetSession(), "-"
	if kind := change.GetKind(); kind != messages.ChangeKind_CHANGE_KIND_DELETED && kind != messages.ChangeKind_CHANGE_KIND_LEFT {
		state = stateWord(session)
	}
	return fmt.Sprintf("%s  %-7s  %-9s  %s", time.Now().Format(time.TimeOnly), enumWord(change.GetKind(), "CHANGE_KIND_"), state, session.GetName())
}
