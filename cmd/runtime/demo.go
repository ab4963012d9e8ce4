package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/demo"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
)

// demoAgentVerb is how the runtime starts the scripted agent.
const demoAgentVerb = "demo-agent"

func (a *app) demoVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Show a reset, a recovery, a skills reload and a rewind on a scratch home",
		Long: `Show a reset, a recovery, a skills reload and a rewind on a scratch home, and check each. The rewind needs git.
By default it uses a scripted agent, and needs no key and no network. A real agent is sent four short messages.`,
		Example: `  runtime demo
  runtime demo --agent codex`,
		Args: takes(),
	}
	tour := demo.Tour{Agent: demo.Name}
	cmd.Flags().Var(word(&tour.Agent), "agent", "a real `AGENT` in place of the scripted one")
	cmd.Flags().Var(word(&tour.Model), "model", "the agent's `MODEL`")
	cmd.RunE = a.alone(func(ctx context.Context, _ []string) (err error) {
		if len(a.addrFlag) > 0 {
			return usageError("the demo runs on this machine; leave out --addr")
		}
		ctx, cancel := untilTerminated(ctx)
		defer cancel()
		if tour.Dir, err = os.MkdirTemp("", "runtime-demo"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(tour.Dir)) }()

		// The scripted tour reads nothing of the user's, so nothing there can break it.
		a.home = home.Dir(tour.Dir)
		if tour.Agent != demo.Name {
			if err := a.findHome(); err != nil {
				return err
			}
		}
		tour.Sessions = home.Dir(tour.Dir).DemoSessions()
		if tour.Config, err = a.loadConfig(tour.Sessions); err != nil {
			return err
		}
		tour.Config.Env = home.AgentEnv()
		tour.Say = func(line string) {
			fmt.Fprintln(a.Out, terminal.Line(line))
			_ = a.Flush()
			a.Progress("waiting for " + tour.Agent)
		}
		defer a.Progress("starting " + tour.Agent)()
		return tour.Run(ctx)
	})
	return cmd
}

func (a *app) demoAgentVerb() *cobra.Command {
	return &cobra.Command{
		Use:    demoAgentVerb + " DIR",
		Short:  "Be the scripted agent on stdio, with its sessions in DIR",
		Hidden: true,
		Args:   takes("DIR"),
		RunE: a.alone(func(_ context.Context, args []string) error {
			return demo.Serve(args[0], a.stdin, a.stdout)
		}),
	}
}
