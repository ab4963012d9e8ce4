package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// methodsWait is how long an editor's handshake waits for the agent's.
	methodsWait = 20 * time.Second
	// loginWait leaves a person time to log in with a browser.
	loginWait = 10 * time.Minute
)

// agentLogin logs in to the agent of an editor's new sessions. It starts the agent itself, since no session can exist before that.
type agentLogin struct {
	app     *app
	session *messages.CreateSessionRequest
}

func (l agentLogin) Methods(ctx context.Context) (methods []acp.LoginMethod) {
	err := l.withAgent(ctx, methodsWait, func(ctx context.Context, agent acp.Agent, dir string) (err error) {
		methods, err = agent.LoginMethods(ctx, dir)
		return err
	})
	if err != nil {
		l.app.notice("the editor is offered no way to log in: %v", err)
	}
	return methods
}

func (l agentLogin) LogIn(ctx context.Context, method string) error {
	return l.withAgent(ctx, loginWait, func(ctx context.Context, agent acp.Agent, dir string) error {
		return agent.LogIn(ctx, dir, method)
	})
}

func (l agentLogin) withAgent(ctx context.Context, limit time.Duration, do func(context.Context, acp.Agent, string) error) error {
	settings, _, err := l.app.examineConfig()
	if err != nil {
		return err
	}
	if l.session.GetWorkspace().GetSandbox() || settings.Profiles[l.session.GetProfile()].Workspace.Sandbox {
		return errors.New("an agent in a sandbox is never started outside its session; log in to it in a terminal")
	}
	dir, err := home.Abs(l.session.GetCwd())
	if err != nil {
		return err
	}
	name := cmp.Or(l.session.GetAgent(), settings.Profiles[l.session.GetProfile()].Agent)
	configured := settings.Agents[name]
	if _, known := acp.Known(name); !known && len(configured.Command) == 0 {
		return errors.New("the configuration has no such agent or profile; check --agent and --profile")
	}
	reaper := acp.NewReaper()
	defer func() { _ = reaper.Close() }()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = do(ctx, acp.Agent{
		Name: name, Command: configured.Command, Env: environ.With(environ.Inherited(home.AgentEnv()), configured.Env),
		ErrorPhrases: settings.ErrorPhrases, Limits: limits.Limits(settings.Limits).OrDefault(), Reaper: reaper,
	}, dir)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer within %v; log in to it in a terminal", name, limit)
	}
	return err
}
