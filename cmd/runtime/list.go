package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) listVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the sessions, with children under their parents",
		Example: `  runtime list
  runtime list --state asking
  runtime list --label team=infra --json`,
		Args: takes(),
	}
	request := new(messages.ListSessionsRequest)
	cmd.Flags().Var(pair(&request.Labels), "label", "only sessions with this label, as `KEY=VALUE` (repeatable)")
	stateFlag(cmd, &request.State)
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) error {
		sessions, err := a.sessions(ctx, request)
		if err != nil {
			return err
		}
		return a.printSessions(sessions, request)
	})
	return cmd
}

func stateFlag(cmd *cobra.Command, to *messages.SessionState) {
	var words []string
	for number := 1; number < len(messages.SessionState_name); number++ {
		words = append(words, enumWord(messages.SessionState(number), "SESSION_STATE_"))
	}
	choices := strings.Join(words, ", ")
	cmd.Flags().Var(parsed(func(word string) error {
		if *to != 0 {
			return errors.New("it can be given only once")
		}
		if *to = messages.SessionState(slices.Index(words, strings.ToLower(word)) + 1); *to == 0 {
			return errors.New("it must be one of: " + choices)
		}
		return nil
	}), "state", "only sessions in this `STATE`: "+choices)
	_ = cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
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
		return printEach(a, sessions)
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
		row("NODE", "NAME", "STATE", "AGENT", "MODEL", "MODE", "UPDATED", "FOLDER", "TITLE")
	case request.GetState() != 0 && len(request.GetLabels()) > 0:
		a.notice("no session with those labels is %s", enumWord(request.GetState(), "SESSION_STATE_"))
	case request.GetState() != 0:
		a.notice("no session is %s", enumWord(request.GetState(), "SESSION_STATE_"))
	case len(request.GetLabels()) > 0:
		a.notice("no session has those labels")
	default:
		a.notice("no sessions; create one with: %s", a.command("new", "NAME", "--agent", "demo"))
	}
	inFamilies(sessions, func(s *messages.SessionInfo, depth int) {
		row(cmp.Or(s.GetNode(), "-"), strings.Repeat("  ", depth)+s.GetName(), stateWord(s), s.GetAgent(),
			cmp.Or(s.GetConfig().GetModel(), "-"), cmp.Or(s.GetConfig().GetMode(), "-"), localTime(s.GetUpdateTime()), s.GetCwd(), shortTitle(s.GetTitle()))
	})
	return table.Flush()
}

// shortTitle is for a table's last column.
func shortTitle(title string) string { return cmp.Or(work.Line(title, 60), "-") }

// inFamilies visits each session, and then its children. One whose parent is not among them stands alone.
func inFamilies(sessions []*messages.SessionInfo, visit func(s *messages.SessionInfo, depth int)) {
	listed, under := map[string]bool{}, map[string][]*messages.SessionInfo{}
	for _, s := range sessions {
		listed[s.GetId()] = true
	}
	for _, s := range sessions {
		parent := s.GetParent().GetId()
		if !listed[parent] {
			parent = ""
		}
		under[parent] = append(under[parent], s)
	}
	var descend func(parent string, depth int)
	descend = func(parent string, depth int) {
		for _, s := range under[parent] {
			visit(s, depth)
			descend(s.GetId(), depth+1)
		}
	}
	descend("", 0)
}
