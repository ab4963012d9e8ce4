package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) adoptVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt [ID] (--agent AGENT | --profile PROFILE)",
		Short: "Make a session of a conversation that was begun in the agent's own program",
		Long: `Make a session of a conversation that was begun in the agent's own program. It has the history,
and goes on in the same native session. With no ID, list this folder's conversations, the newest first.

Leave the conversation in the agent's own program first: the session does not learn what is said there later.`,
		Example: `  runtime adopt --agent claude
  runtime adopt --agent claude 3f2a9c1e-7b54-4d0e-9a61-5c8e2f0b7d13 --name fix-ci --mode plan`,
		Args: takes("[ID]"),
	}
	request, standing := sessionFlags(cmd), standingFlags(cmd)
	cmd.Flags().Var(word(&request.Name), "name", "the session's `NAME` (default: the agent's, and the end of ID)")
	keyFlag(cmd, &request.Key)
	// The runtime refuses these two, and says why.
	_, _ = cmd.Flags().MarkHidden("worktree"), cmd.Flags().MarkHidden("base")
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			if request.GetName() != "" {
				return usageError("ID is missing; leave out --name to list the conversations")
			}
			return a.listConversations(ctx, request)
		}
		if err := standing.addTo(ctx, request); err != nil {
			return err
		}
		request.Adopt, request.Questions = args[0], messages.QuestionPolicy_QUESTION_POLICY_LIKE_PERMISSIONS
		// The start of many ids is a time, which conversations share.
		id := []rune(args[0])
		request.Name = cmp.Or(request.GetName(), cmp.Or(request.GetAgent(), request.GetProfile())+"-"+string(id[max(0, len(id)-6):]))
		return a.adopt(ctx, request)
	})
	return cmd
}

func (a *app) adopt(ctx context.Context, request *messages.CreateSessionRequest) error {
	session, err := a.createWithProgress(ctx, request)
	if failure := rpc.Failure(err); failure.GetCode() == fault.Conflict {
		if holder := a.holderOf(ctx, request.GetAdopt()); holder != "" {
			return fault.Reword(failure, "%s\ngo on with: %s", failure.GetMessage(), a.command("chat", holder))
		}
	}
	if err != nil {
		return notCreated(ctx, err)
	}
	if session.GetLastRun() == 0 {
		// Protobuf lets an older server pass over the field that names the conversation.
		return fmt.Errorf("the server is too old to adopt, and has made an empty session; upgrade it, and remove that with: %s", a.command("delete", session.GetName()))
	}
	a.showNotices(ctx, session.GetId(), 0)
	if err := a.doneWith("adopted", session); err != nil || a.json {
		return err
	}
	a.showWorkspace(session)
	a.notice("go on with: %s", a.command("chat", session.GetName()))
	return nil
}

// holderOf returns the name of the session that has a native session, if this caller may see that.
func (a *app) holderOf(ctx context.Context, nativeID string) string {
	sessions, _ := a.sessions(ctx, new(messages.ListSessionsRequest))
	for _, s := range sessions {
		if s.GetNativeId() == nativeID || slices.Contains(s.GetOtherNativeIds(), nativeID) {
			return s.GetName()
		}
	}
	return ""
}

func (a *app) listConversations(ctx context.Context, planned *messages.CreateSessionRequest) error {
	cwd, err := workingFolder(planned.GetCwd())
	if err != nil {
		return err
	}
	agent := cmp.Or(planned.GetAgent(), planned.GetProfile())
	end := a.Progress("asking " + agent)
	response, err := a.api.ListConversations(ctx, &messages.ListConversationsRequest{
		Agent: planned.GetAgent(), Profile: planned.GetProfile(), Cwd: cwd, Labels: planned.GetLabels(), Env: home.AgentEnv(),
	})
	end()
	switch {
	case err != nil:
		return err
	case a.json:
		return printEach(a, response.GetConversations())
	}
	if command := a.unlisted(planned); command != "" {
		defer a.notice("conversations begun by `%s` are not listed; adopt one by the id that it printed", command)
	}
	if len(response.GetConversations()) == 0 {
		a.notice("%s lists no conversation in %s that is not a session's already", agent, cwd)
		return nil
	}
	table := a.table()
	table.row("ID", "UPDATED", "TITLE")
	for _, found := range response.GetConversations() {
		updated := "-"
		if found.GetUpdateTime() != nil {
			updated = localTime(found.GetUpdateTime())
		}
		table.row(found.GetId(), updated, shortTitle(found.GetTitle()))
	}
	return table.Flush()
}

// unlisted returns the agent's command whose conversations its list leaves out, or "". Another machine's agent is known by its name alone.
func (a *app) unlisted(planned *messages.CreateSessionRequest) string {
	var config agentruntime.Config
	if !a.api.Remote() {
		config, _ = a.loadConfig("")
	}
	name := cmp.Or(planned.GetAgent(), config.Profiles[planned.GetProfile()].Agent)
	return acp.Unlisted(name, config.Agents[name].Command)
}
