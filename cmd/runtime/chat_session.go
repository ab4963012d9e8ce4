package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// chatChoice holds the flags that say which session a chat is with.
type chatChoice struct {
	latest   bool
	request  *messages.CreateSessionRequest
	standing *standing
}

func chatFlags(cmd *cobra.Command) *chatChoice {
	c := &chatChoice{request: sessionFlags(cmd), standing: standingFlags(cmd)}
	cmd.Flags().BoolVarP(&c.latest, "continue", "c", false, "open the session that was used last in this folder, or in --cwd")
	cmd.PreRunE = func(_ *cobra.Command, names []string) error {
		switch {
		case c.latest && len(names) > 0:
			return errors.New("give either NAME or --continue")
		case c.latest:
			return onlyFlags(cmd, "continue", "agent", "profile", "cwd")
		case c.creates():
			return nil
		case len(names) == 0:
			return errors.New("NAME is missing; give it, or --agent for a new session, or --continue for this folder's latest")
		}
		return onlyFlags(cmd, "continue")
	}
	return c
}

func (c *chatChoice) creates() bool {
	return c.request.GetAgent() != "" || c.request.GetProfile() != ""
}

func onlyFlags(cmd *cobra.Command, allowed ...string) (err error) {
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(allowed, flag.Name) {
			err = fmt.Errorf("--%s is only for a new session; change one that exists with /set", flag.Name)
		}
	})
	return err
}

// open finds or creates the session.
func (c *chatChoice) open(ctx context.Context, a *app, names []string) (*messages.SessionInfo, error) {
	if !c.latest && !c.creates() {
		response, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: names[0]})
		return response.GetSession(), err
	}
	folder, err := home.Abs(c.request.GetCwd())
	if err != nil {
		return nil, fmt.Errorf("the working folder cannot be found: %w; name one with --cwd", err)
	}
	if c.latest {
		return c.findLatest(ctx, a, folder)
	}
	if err := c.standing.addTo(ctx, c.request); err != nil {
		return nil, err
	}
	c.request.Name, c.request.Questions = append(names, chatName(folder))[0], messages.QuestionPolicy_QUESTION_POLICY_LIKE_PERMISSIONS
	session, err := a.createWithProgress(ctx, c.request)
	if name := c.request.GetName(); rpc.Failure(err).GetMessage() == fault.NameTaken(name).GetMessage() {
		return nil, &exitError{status: exitFailed, message: fmt.Sprintf("there is a session %q already; choose another name, or open it with: %s", name, a.command("chat", name))}
	}
	if err != nil {
		return nil, notCreated(ctx, err)
	}
	return session, nil
}

// chatName is the folder's name and a few letters, and needs no quotes in a shell.
func chatName(folder string) string {
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(folder)), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 {
		words = []string{"chat"}
	}
	return strings.TrimSuffix(work.Head(strings.Join(words, "-"), 24), "-") + "-" + strings.ToLower(rand.Text()[:5])
}

// findLatest goes by each session's newest message. Its newest event may only be that it was parked.
func (c *chatChoice) findLatest(ctx context.Context, a *app, folder string) (*messages.SessionInfo, error) {
	sessions, err := a.sessions(ctx, new(messages.ListSessionsRequest))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(sessions, func(a, b *messages.SessionInfo) int {
		return b.GetUpdateTime().AsTime().Compare(a.GetUpdateTime().AsTime())
	})
	var latest *messages.SessionInfo
	var used time.Time
	for _, session := range sessions {
		if session.GetUpdateTime().AsTime().Before(used) {
			break
		}
		if !c.fits(session, folder) {
			continue
		}
		if at := a.lastUsed(ctx, session); at.After(used) {
			latest, used = session, at
		}
	}
	if latest == nil {
		which := ""
		if c.creates() {
			which = " of " + cmp.Or(c.request.GetProfile(), c.request.GetAgent())
		}
		return nil, &exitError{status: exitNoSession, message: fmt.Sprintf("there is no session%s in %s\nbegin one with: %s",
			which, folder, a.command("chat", "", "--agent", cmp.Or(c.request.GetAgent(), "AGENT")))}
	}
	response, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: latest.GetId()})
	return response.GetSession(), err
}

// fits leaves out children, and the sessions of exec, which are about to be deleted.
func (c *chatChoice) fits(session *messages.SessionInfo, folder string) bool {
	agent, profile := c.request.GetAgent(), c.request.GetProfile()
	return session.GetParent() == nil && !isExecName(session.GetName()) &&
		(agent == "" || agent == session.GetAgent()) && (profile == "" || profile == session.GetProfile()) &&
		(sameFolder(session.GetCwd(), folder) || sameFolder(session.GetWorkspace().GetWorktree().GetOrigin(), folder))
}

func isExecName(name string) bool {
	return strings.HasPrefix(name, "exec-") && len(name) == len(execName(""))
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return a == b || os.SameFile(first, second)
}

// lastUsed is when the newest run was queued, or the session was created if that is later.
func (a *app) lastUsed(ctx context.Context, session *messages.SessionInfo) time.Time {
	used, run := session.GetCreateTime().AsTime(), session.GetLastRun()
	for _, open := range session.GetRuns() {
		run = max(run, open.GetId())
	}
	if run == 0 {
		return used
	}
	for events := range watch(ctx, a.api, &messages.WatchRequest{Session: session.GetId(), After: run - 1, AsStored: true}) {
		if len(events) > 0 && events[0].GetTime().AsTime().After(used) {
			return events[0].GetTime().AsTime()
		}
		break
	}
	return used
}
