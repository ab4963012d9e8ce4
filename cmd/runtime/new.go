package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) newVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new NAME (--agent AGENT | --profile PROFILE)",
		Short: "Create a session",
		Long:  "Create a session. It starts the agent and applies the settings, so a bad one fails now and leaves no session.",
		Example: `  runtime new fix-ci --agent opencode --mode plan --option effort=high
  runtime new review --profile review --cwd ~/src/app --label team=infra
  runtime new port --agent claude --add-dir ../lib --allow 'go test *' --deny '*.env'`,
		Args: takes("NAME"),
	}
	request := sessionFlags(cmd)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Name, request.Questions = args[0], messages.QuestionPolicy_QUESTION_POLICY_LIKE_PERMISSIONS
		session, err := a.create(ctx, request)
		if err != nil && ctx.Err() != nil {
			return &exitError{status: exitInterrupted, message: "interrupted before the session was created"}
		}
		if err != nil {
			return err
		}
		a.showNotices(ctx, session.GetId(), 0)
		return a.doneWith("created", session)
	})
	return cmd
}

// sessionFlags adds the flags that describe a new session, and returns where they go.
func sessionFlags(cmd *cobra.Command) *messages.CreateSessionRequest {
	request := &messages.CreateSessionRequest{Config: settingsFlags(cmd)}
	targetFlags(cmd, &request.Agent, &request.Profile)
	permissionsFlag(cmd, &request.Permissions)
	rulesFlags(cmd, &request.Rules)
	cmd.Flags().Var(word(&request.Cwd), "cwd", "the agent's working `DIR` (default: here)")
	cmd.Flags().Var(folders(&request.AdditionalDirectories), "add-dir", "another `DIR` that the agent may work in (repeatable)")
	cmd.Flags().Var(pair(&request.Labels), "label", "a label to list by, as `KEY=VALUE` (repeatable)")
	cmd.Flags().StringArrayVar(&request.McpServers, "mcp", nil, "the `NAME` of an MCP server from the configuration (repeatable)")
	return request
}

// create returns only when the creation is settled. Once the context has ended, it stops the agent's start.
func (a *app) create(ctx context.Context, request *messages.CreateSessionRequest) (*messages.SessionInfo, error) {
	cwd, err := home.Abs(request.GetCwd())
	if err != nil {
		return nil, fmt.Errorf("the working folder cannot be found: %w; name one with --cwd", err)
	}
	request.Cwd, request.Env = cwd, home.AgentEnv()
	defer a.Progress("starting " + cmp.Or(request.GetAgent(), request.GetProfile()))()

	call, settled := context.WithCancel(context.WithoutCancel(ctx))
	defer settled()
	began := time.Now()
	defer context.AfterFunc(ctx, func() { a.stopCreation(call, request.GetName(), began) })()
	response, err := a.api.CreateSession(call, request)
	return response.GetSession(), err
}

// stopCreation asks again and again until the context ends, as the server may not know the name yet.
func (a *app) stopCreation(ctx context.Context, name string, began time.Time) {
	for {
		found, err := a.api.Running.GetSession(ctx, &messages.GetSessionRequest{Session: name})
		// An older session of that name must not be stopped. On a remote server, whose clock may differ, its age cannot be told.
		session := found.GetSession()
		ours := !session.GetCreateTime().AsTime().Before(began.Truncate(time.Millisecond))
		if a.api.Remote() {
			ours = session.GetExecution().GetNumber() == 1 && session.GetNativeId() == "" && len(session.GetRuns()) == 0
		}
		if err == nil && ours {
			_, _ = a.api.Running.Stop(ctx, &messages.StopRequest{Session: session.GetId()})
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}
