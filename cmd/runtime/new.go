package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) newVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new NAME (--agent AGENT | --profile PROFILE)",
		Short: "Create a session",
		Long:  "Create a session. It starts the agent and applies the settings, so a bad one fails now and leaves no session.",
		Example: `  runtime new fix-ci --agent opencode --mode plan --option effort=high
  runtime new review --profile review --cwd ~/src/app --label team=infra
  runtime new port --agent claude --add-dir ../lib --allow 'go test *' --deny '*.env'
  runtime new try --agent codex --worktree --base main --sandbox
  runtime new docs --agent claude --instructions-file style.md --budget-cost 5`,
		Args: takes("NAME"),
	}
	request, standing := sessionFlags(cmd), standingFlags(cmd)
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		if err := standing.addTo(ctx, request); err != nil {
			return err
		}
		request.Name, request.Questions = args[0], messages.QuestionPolicy_QUESTION_POLICY_LIKE_PERMISSIONS
		session, err := a.createWithProgress(ctx, request)
		if err != nil {
			return notCreated(ctx, err)
		}
		a.showNotices(ctx, session.GetId(), 0)
		return a.created(session)
	})
	return cmd
}

func (a *app) created(session *messages.SessionInfo) error {
	err := a.doneWith("created", session)
	if !a.json {
		a.showWorkspace(session)
	}
	return err
}

// sessionFlags adds the flags that describe a new session, and returns where they go.
func sessionFlags(cmd *cobra.Command) *messages.CreateSessionRequest {
	request := &messages.CreateSessionRequest{Config: settingsFlags(cmd), Workspace: workspaceFlags(cmd)}
	targetFlags(cmd, &request.Agent, &request.Profile)
	permissionsFlag(cmd, &request.Permissions)
	rulesFlags(cmd, &request.Rules)
	cmd.Flags().Var(word(&request.Cwd), "cwd", "the agent's working `DIR` (default: here)")
	cmd.Flags().Var(folders(&request.AdditionalDirectories), "add-dir", "another `DIR` that the agent may work in (repeatable)")
	cmd.Flags().Var(pair(&request.Labels), "label", "a label to list by, as `KEY=VALUE` (repeatable)")
	cmd.Flags().StringArrayVar(&request.McpServers, "mcp", nil, "the `NAME` of an MCP server from the configuration (repeatable)")
	return request
}
