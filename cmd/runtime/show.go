package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/question"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) showVerb() *cobra.Command {
	return &cobra.Command{
		Use:   "show NAME",
		Short: "Show a session's settings, spend, runs, children, and open requests and questions",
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
			return a.printSession(response.GetSession(), a.family(ctx, response.GetSession()))
		}),
	}
}

// family returns a session's parent and children as they are now, by id. One that cannot be read is left out.
func (a *app) family(ctx context.Context, s *messages.SessionInfo) map[string]*messages.SessionInfo {
	family := map[string]*messages.SessionInfo{}
	add := func(id string) {
		found, _ := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: id})
		family[id] = found.GetSession()
	}
	if parent := s.GetParent(); parent != nil {
		add(parent.GetId())
	}
	for _, child := range s.GetChildren() {
		add(child.GetId())
	}
	return family
}

func describeChild(child *messages.Child, now *messages.SessionInfo) string {
	task := "its task has ended"
	if child.GetWorking() {
		task = "at its task"
	}
	words := []string{"profile " + child.GetProfile(), fmt.Sprintf("from run %d", child.GetRun()), task}
	if now != nil {
		words = append(words, stateWord(now))
	}
	if spend := describeSpend(child.GetSpend()); spend != "" {
		words = append(words, spend)
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(now.GetName(), child.GetName()), strings.Join(words, "; "))
}

func (a *app) printSession(s *messages.SessionInfo, family map[string]*messages.SessionInfo) error {
	table := a.table()
	field := func(name, value string) {
		if value != "" {
			table.row(name, value)
		}
	}
	field("name", s.GetName())
	field("title", s.GetTitle())
	field("id", s.GetId())
	field("state", stateWord(s))
	field("cause", s.GetExecution().GetCause().GetMessage())
	field("node", s.GetNode())
	field("parent", cmp.Or(family[s.GetParent().GetId()].GetName(), s.GetParent().GetId()))
	for _, child := range s.GetChildren() {
		field("child", describeChild(child, family[child.GetId()]))
	}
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
	if timeout := s.GetRequestTimeout().AsDuration(); timeout > 0 {
		field("request timeout", timeout.String())
	}
	first, rest, _ := strings.Cut(strings.TrimSpace(s.GetInstructions()), "\n")
	field("instructions", first)
	table.under(rest)
	field("native id", s.GetNativeId())
	if usage := s.GetUsage(); usage.GetWindow() > 0 {
		field("context", fmt.Sprintf("%d of %d tokens", usage.GetUsed(), usage.GetWindow()))
	}
	field("spend", describeSpend(s.GetSpend()))
	// A session from an older version has only the agent's last figure.
	if usage := s.GetUsage(); usage.GetCost() > 0 && s.GetSpend().GetCost() == 0 {
		field("cost", fmt.Sprintf("%.4f %s", usage.GetCost(), usage.GetCurrency()))
	}
	field("budget", describeBudget(s.GetBudget(), s.GetSpend().GetCurrency()))
	if s.GetBackgroundWork() {
		field("work", "the agent is working outside a turn")
	}
	for _, run := range s.GetRuns() {
		status := enumWord(run.GetStatus(), "RUN_STATUS_")
		if run.GetWaiting() != nil {
			status = steps.Waiting(run.GetWaiting(), time.Now())
		}
		field("run", fmt.Sprintf("%d %s", run.GetId(), status))
	}
	for _, request := range s.GetRequests() {
		field("request", fmt.Sprintf("%d %s%s", request.GetId(), steps.Whose(request.GetChild()), summary(request.GetToolCall())))
		table.under(underSummary(request.GetToolCall()))
		for _, option := range request.GetOptions() {
			table.under(terminal.Line(fmt.Sprintf("--option %s: %s (%s)",
				terminal.Command(option.GetId()), option.GetName(), strings.ReplaceAll(option.GetKind(), "_", " "))))
		}
	}
	for _, asked := range s.GetQuestions() {
		first, rest, _ := strings.Cut(question.Describe(asked), "\n")
		field("question", fmt.Sprintf("%d %s%s", asked.GetId(), steps.Whose(asked.GetChild()), first))
		table.under(rest)
	}
	field("created", localTime(s.GetCreateTime()))
	field("updated", localTime(s.GetUpdateTime()))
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
