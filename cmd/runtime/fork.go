package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) forkVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fork NAME NEW",
		Short: "Create a session from another's conversation and settings",
		Long: `Create a session from another's conversation and settings. It starts no agent until its first prompt.

A fork of a worktree session gets a worktree of its own, with the files as that run left them.`,
		Example: `  runtime fork fix-ci other-idea
  runtime fork fix-ci before-the-rewrite --run 17
  runtime fork fix-ci in-the-copy --cwd ~/src/copy --label try=2`,
		Args: takes("NAME", "NEW"),
	}
	request := new(messages.ForkRequest)
	cmd.Flags().Var(id(&request.Run), "run", "the `ID` of the last run to take over (default: all that have ended)")
	cmd.Flags().Var(word(&request.Cwd), "cwd", "another working `DIR`; for a worktree, one in a repository that has its base")
	cmd.Flags().Var(pair(&request.Labels), "label", "a label to add or replace, as `KEY=VALUE` (repeatable)")
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) (err error) {
		request.Session, request.Name = args[0], args[1]
		if request.GetCwd() != "" {
			if request.Cwd, err = home.Abs(request.GetCwd()); err != nil {
				return err
			}
		}
		session, err := a.fork(ctx, request)
		if err != nil {
			return notCreated(ctx, err)
		}
		return a.created(session)
	})
	return cmd
}

func (a *app) fork(ctx context.Context, request *messages.ForkRequest) (*messages.SessionInfo, error) {
	defer a.followCreation(ctx, request.GetName(), "forking")()
	call, settled := a.seeThrough(ctx, request.GetName())
	defer settled()
	response, err := a.api.Fork(call, request)
	return response.GetSession(), err
}
