package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/question"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) showVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "show NAME",
		Short: "Show a session's settings, rules, runs, and open requests and questions",
		Example: `  runtime show fix-ci
  runtime show fix-ci --json | jq -r .config.model`,
		Args: takes("NAME"),
		RunE: a.atHome(func(ctx context.Context, args []string) error {
			response, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: args[0]})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(response.GetSession())
			}
			return a.printSession(response.GetSession())
		}),
	}
}

func (a *app) printSession(s *messages.SessionInfo) error {
	table := a.table()
	field := func(name, value string) {
		if value != "" {
			table.row(name, value)
		}
	}
	field("name", s.GetName())
	field("id", s.GetId())
	field("state", state(s))
	field("cause", s.GetExecution().GetCause().GetMessage())
	field("node", s.GetNode())
	field("folder", s.GetCwd())
	if worktree := s.GetWorkspace().GetWorktree(); worktree != nil {
		field("branch", worktree.GetBranch())
		field("base", worktree.GetBase())
		field("made from", worktree.GetOrigin())
	}
	if kept := s.GetWorkspace(); kept != nil {
		field("checkpoints", yesNo(kept.GetCheckpoints()))
		field("sandbox", yesNo(kept.GetSandbox()))
	}
	for _, folder := range s.GetAdditionalDirectories() {
		field("also in", folder)
	}
	field("labels", strings.Join(pairs(s.GetLabels()), " "))
	field("agent", s.GetAgent())
	field("profile", s.GetProfile())
	field("model", withChoices(s.GetConfig().GetModel(), s.GetCatalog().GetModel()))
	field("mode", withChoices(s.GetConfig().GetMode(), s.GetCatalog().GetMode()))
	for _, option := range pairs(s.GetConfig().GetOptions()) {
		for _, offered := range s.GetCatalog().GetOptions() {
			if strings.HasPrefix(option, offered.GetId()+"=") {
				option = withChoices(option, offered)
			}
		}
		field("option", option)
	}
	field("permissions", enumWord(s.GetPermissions(), "PERMISSION_POLICY_"))
	for _, pattern := range s.GetRules().GetAllow() {
		field("allow", pattern)
	}
	for _, pattern := range s.GetRules().GetDeny() {
		field("deny", pattern)
	}
	field("native id", s.GetNativeId())
	if usage := s.GetUsage(); usage.GetWindow() > 0 {
		field("context", fmt.Sprintf("%d of %d tokens", usage.GetUsed(), usage.GetWindow()))
	}
	if usage := s.GetUsage(); usage.GetCost() > 0 {
		field("cost", fmt.Sprintf("%.4f %s", usage.GetCost(), usage.GetCurrency()))
	}
	if s.GetBackgroundWork() {
		field("work", "the agent is working outside a turn")
	}
	for _, run := range s.GetRuns() {
		field("run", fmt.Sprintf("%d %s", run.GetId(), enumWord(run.GetStatus(), "RUN_STATUS_")))
	}
	for _, request := range s.GetRequests() {
		field("request", fmt.Sprintf("%d %s", request.GetId(), summary(request.GetToolCall())))
		table.under(work.Describe(request.GetToolCall()))
		for _, option := range request.GetOptions() {
			table.under(terminal.Line(fmt.Sprintf("--option %s: %s (%s)",
				terminal.Command(option.GetId()), option.GetName(), strings.ReplaceAll(option.GetKind(), "_", " "))))
		}
	}
	for _, asked := range s.GetQuestions() {
		first, rest, _ := strings.Cut(question.Describe(asked), "\n")
		field("question", fmt.Sprintf("%d %s", asked.GetId(), first))
		table.under(rest)
	}
	field("created", s.GetCreateTime().AsTime().Local().Format(time.DateTime))
	field("updated", s.GetUpdateTime().AsTime().Local().Format(time.DateTime))
	return table.Flush()
}

// withChoices adds what a live agent offers. Some offer hundreds of models, which --json lists.
func withChoices(value string, option *messages.Option) string {
	const most = 12
	switch values := option.GetValues(); {
	case len(values) == 0:
		return value
	case len(values) > most:
		return fmt.Sprintf("%s (of: %s and %d more)", value, strings.Join(values[:most], ", "), len(values)-most)
	default:
		return fmt.Sprintf("%s (of: %s)", value, strings.Join(values, ", "))
	}
}
