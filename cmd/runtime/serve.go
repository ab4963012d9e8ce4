package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/client"
	"github.com/agentruntime/agentruntime/internal/daemon"
	"github.com/agentruntime/agentruntime/internal/home"
)

func (a *app) serveVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the home's server in the foreground",
		Long: `Run the home's server in the foreground, until Ctrl-C or SIGTERM. It logs to stderr.
You need this only to manage the server yourself: any other verb starts one in the background.`,
		Example: `  runtime serve
  runtime serve --home /var/lib/agentruntime --config /etc/agentruntime.toml`,
		Args: takes(),
	}
	background := cmd.Flags().Bool("background", false, "exit when idle, and report a failure to start on stdout")
	_ = cmd.Flags().MarkHidden("background")
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) error {
		ctx, cancel := untilTerminated(ctx)
		defer cancel()
		source, err := a.configSource(a.home.DemoSessions())
		if err != nil {
			return err
		}
		ready := func() {
			fmt.Fprintln(a.Out, client.Ready, a.home.Socket())
			// Whoever started the server may have stopped reading, and that is no failure.
			_ = a.Flush()
		}
		err = daemon.Serve(ctx, daemon.Options{
			Home: a.home, Config: source, Version: currentVersion(), ExitWhenIdle: *background, Ready: ready,
			Logger: slog.New(slog.NewTextHandler(a.stderr, nil)),
		})
		switch {
		case err == nil || !*background:
		case errors.Is(err, home.ErrServed): // Another command's server won the race, and will do.
			ready()
			return nil
		default:
			fmt.Fprintln(a.Out, err)
		}
		return err
	})
	return cmd
}
