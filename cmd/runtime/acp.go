package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/editor"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

func (a *app) acpVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acp (--agent AGENT | --profile PROFILE)",
		Short: "Be an ACP agent on stdio, for an editor",
		Long: `Be an ACP agent on stdio. Give an editor this command in place of the agent's own, and its
conversations keep their settings and their history through crashes.

The flags describe each session that the editor creates. Its working folder is the editor's, unless
--cwd names one. Closing stdin stops the editor's runs, and leaves its sessions.`,
		Example: `  runtime acp --agent claude
  runtime acp --profile review --label editor=zed
  acpx --agent "runtime acp --agent codex" exec "Why is CI red?"`,
		Args: takes(),
	}
	session, standing := sessionFlags(cmd), standingFlags(cmd)
	cmd.Flags().Lookup("cwd").Usage = "the agent's working `DIR` (default: the editor's)"
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) (err error) {
		ctx, cancel := untilTerminated(ctx)
		defer cancel()
		if err := standing.addTo(ctx, session); err != nil {
			return err
		}
		// Stdout is for frames alone, and a progress line suits no editor, nor several sessions at once.
		a.Console = terminal.NewConsole(io.Discard, struct{ io.Writer }{a.stderr})
		options := editor.Options{API: a.api, Running: a.api.Running(), Create: a.create, Session: session, Version: currentVersion()}
		if !a.api.Remote() {
			options.Env = append([]string{}, home.AgentEnv()...)
			options.Login = agentLogin{app: a, session: session}
		}
		if session.GetCwd() != "" {
			if session.Cwd, err = home.Abs(session.GetCwd()); err != nil {
				return fmt.Errorf("the working folder cannot be found: %w; give --cwd an absolute path", err)
			}
		}
		return editor.Serve(ctx, a.stdin, a.stdout, options)
	})
	return cmd
}
