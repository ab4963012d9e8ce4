package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"strings"
	"sync"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) execVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec (--agent AGENT | --profile PROFILE) TEXT",
		Short: "Send one message in a session that is then deleted",
		Long: `Send one message in a session that is then deleted, also after a failure or Ctrl-C.

A TEXT of "-" reads stdin. With no terminal, it denies what it would ask, and declines the agent's questions.
With --worktree, what the agent leaves is committed to a branch, whose name is printed.
If it loses the server for good while a run carries on, it keeps the session, and prints its name.`,
		Example: `  runtime exec --agent codex "Summarise this repository"
  git diff | runtime exec --profile review --permissions reads -
  runtime exec --agent claude --allow 'go test *' --allow 'src/**' "Fix the failing test"
  runtime exec --agent codex --worktree --sandbox --permissions allow "Update the dependencies"
  runtime exec --agent claude --worktree --permissions allow --until 'go test ./...' "Fix the tests"`,
		Args: takes("[TEXT]"),
	}
	session, standing := sessionFlags(cmd), standingFlags(cmd)
	message := messageFlags(cmd)
	cmd.Flags().Var(word(&session.Key), "key", "a `KEY` that makes the command safe to repeat: it joins the same run, and fails once that is deleted")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		ctx, cancel := untilTerminated(ctx)
		defer cancel()
		request, err := message.request(ctx, a, args)
		if err != nil {
			return err
		}
		if err := standing.addTo(ctx, session); err != nil {
			return err
		}
		// The name is chosen here, so that the session can be deleted even if its creation is never answered.
		session.Name, request.Key = execName(session.GetKey()), session.GetKey()
		if a.canAsk() {
			session.Questions = messages.QuestionPolicy_QUESTION_POLICY_LIKE_PERMISSIONS
		}
		err = a.exec(ctx, session, request)
		if ctx.Err() != nil && err != nil {
			return &exitError{status: exitInterrupted, message: "interrupted"}
		}
		return err
	})
	return cmd
}

// execName is the same for a repeat, which would otherwise be another request with the same key.
func execName(key string) string {
	sum := sha256.Sum256([]byte(cmp.Or(key, rand.Text())))
	return "exec-" + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))
}

func (a *app) exec(ctx context.Context, session *messages.CreateSessionRequest, request *messages.PromptRequest) (err error) {
	created, err := a.createWithProgress(ctx, session)
	request.Session = cmp.Or(created.GetId(), session.GetName())
	remove := sync.OnceValues(func() (*messages.DeleteSessionResponse, error) { return a.remove(ctx, request.GetSession()) })
	if err != nil {
		if rpc.Failure(err) == nil && connect.CodeOf(err) == connect.CodeUnavailable { // The answer was lost, so the session may exist.
			_, _ = remove()
		}
		return err
	}
	run := a.newFollower(session.GetName(), 0)
	defer func() {
		if ctx.Err() == nil && run.run != 0 && run.goesOn() && rpc.Failure(err).GetCode() != fault.NotFound {
			a.notice("the session %s is kept, as its run may go on; when that has ended, delete it with: %s",
				session.GetName(), a.command("delete", session.GetName()))
			return
		}
		removed, failure := remove()
		a.showRemoval(removed)
		if failure != nil {
			a.Say(terminal.Red, a.explain(context.WithoutCancel(ctx), "delete", failure).message)
			a.notice("the session %s was not deleted; delete it with: %s", session.GetName(), a.command("delete", session.GetName()))
			if err == nil {
				err = &exitError{status: exitFailed}
			}
		}
	}()
	a.showWorkspace(created)
	a.showNotices(ctx, session.GetName(), 0)
	response, err := a.send(ctx, request)
	if err != nil {
		return err
	}
	if response.GetReloaded() != nil {
		return a.printReload(response.GetReloaded())
	}
	run.run, run.carriesOn, run.asker.unattended = response.GetRun(), carriesOn(request.GetOptions()), true
	// Deleting stops the run too, and the server sees it through even after a second Ctrl-C.
	return run.follow(ctx, func(context.Context) error {
		_, err := remove()
		return err
	})
}

func (a *app) remove(ctx context.Context, name string) (*messages.DeleteSessionResponse, error) {
	response, err := a.api.DeleteSession(context.WithoutCancel(ctx), &messages.DeleteSessionRequest{Session: name})
	if rpc.Failure(err).GetCode() == fault.NotFound {
		err = nil
	}
	return response, err
}
