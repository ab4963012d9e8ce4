package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) renameVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rename NAME NEW",
		Short:   "Give a session another name",
		Long:    "Give a session another name, also while a run is in progress. Its id, its folder and its branch stay as they are.",
		Example: "  runtime rename fix-ci flaky-login-test",
		Args:    takes("NAME", "NEW"),
	}
	request := new(messages.RenameRequest)
	keyFlag(cmd, &request.Key)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		request.Session, request.Name = args[0], args[1]
		// On a repeat the session has its new name already, and the old one may be another's.
		if done, _ := a.doneBefore(ctx, request.GetName(), request.GetKey(), func(*messages.Event) {}); done != nil {
			request.Session = request.GetName()
		}
		response, err := a.api.Rename(ctx, request)
		if err != nil {
			return err
		}
		return a.done(response.GetSession(), "renamed %s to %s", args[0], response.GetSession().GetName())
	})
	return cmd
}
