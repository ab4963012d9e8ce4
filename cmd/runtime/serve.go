package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/app/daemon"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/app/hugetext"
)

func (a *app) serveVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the home's server in the foreground",
		Long: `Run the home's server in the foreground, until Ctrl-C or SIGTERM. It logs to stderr.
You need this only to manage the server yourself: any other verb starts one in the background.

With --listen it serves TCP as well as its socket. Calls there need the token: $AGENTRUNTIME_TOKEN,
or else one that the server makes and keeps in the file "token" in its home.`,
		Example: `  runtime serve
  runtime serve --home /var/lib/agentruntime --config /etc/agentruntime.toml
  runtime serve --listen 0.0.0.0:7000 --tls-cert cert.pem --tls-key key.pem
  runtime serve --store postgres://db.example.com/agents --cluster 10.0.0.7:7400`,
		Args: takes(),
	}
	options := serveFlags(cmd)
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) error {
		ctx, cancel := untilTerminated(ctx)
		defer cancel()
		options.Ready = func(url string) {
			where := a.home.Socket()
			if url != "" {
				where = url + " and " + where
			}
			fmt.Fprintln(a.Out, client.Ready, where)
			// Whoever started the server may have stopped reading, and that is no failure.
			_ = a.Flush()
		}
		err := a.serve(ctx, *options)
		switch {
		case err == nil || !options.ExitWhenIdle:
		case errors.Is(err, home.ErrServed): // Another command's server won the race, and will do.
			options.Ready("")
			return nil
		default:
			fmt.Fprintln(a.Out, err)
		}
		return err
	})
	return cmd
}

func serveFlags(cmd *cobra.Command) *daemon.Options {
	options, flags := new(daemon.Options), cmd.Flags()
	port := &options.Port
	flags.Var(hostPort(&port.Address), "listen", "also serve TCP, at `HOST:PORT`")
	flags.Var(word(&port.Cert), "tls-cert", "the PEM `FILE` of the certificate for --listen")
	flags.Var(word(&port.Key), "tls-key", "the PEM `FILE` of that certificate's key")
	flags.BoolVar(&port.Insecure, "insecure", false, "listen beyond loopback without TLS, as behind a proxy that has it")
	flags.Var(hostNames(&port.Hosts), "allow-host", "a further `NAME` by which clients know this server (repeatable)")
	flags.StringArrayVar(&port.Origins, "allow-origin", nil, "an `ORIGIN`, such as https://app.example.com, whose pages may call the port (repeatable)")
	flags.Var(word(&options.Store), "store", "keep sessions in the PostgreSQL database at this `URL` (default $AGENTRUNTIME_STORE, which hides its password)")
	flags.Var(hostPort(&options.Cluster), "cluster", "join the other nodes that use the store, as the node at `HOST:PORT`")
	flags.BoolVar(&options.ExitWhenIdle, "background", false, "exit when idle, and report a failure to start on stdout")
	_ = flags.MarkHidden("background")
	return options
}

func (a *app) serve(ctx context.Context, options daemon.Options) (err error) {
	options.Store = strings.TrimSpace(cmp.Or(options.Store, os.Getenv(home.StoreVariable)))
	switch port := options.Port; {
	case a.api.Remote():
		return usageError("--addr is for reaching a server; to serve at an address, use --listen")
	case options.Cluster != "" && options.Store == "":
		return usageError("a cluster needs a database that its nodes share; name one with --store postgres://… or %s", home.StoreVariable)
	case (port.Cert == "") != (port.Key == ""):
		return usageError("--tls-cert and --tls-key go together")
	case port.Address == "" && (port.Cert != "" || port.Insecure || len(port.Hosts) > 0 || len(port.Origins) > 0):
		return usageError("--tls-cert, --insecure, --allow-host and --allow-origin need --listen")
	}
	if options.Config, err = a.configSource(a.home.DemoSessions()); err != nil {
		return err
	}
	options.Home, options.Version, options.Logger = a.home, currentVersion(), slog.New(slog.NewTextHandler(a.stderr, nil))
	a.collector.setForServer()
	var gathering sync.WaitGroup
	defer gathering.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	gathering.Go(func() { hugetext.Gather(ctx) })
	return daemon.Serve(ctx, options)
}

func hostPort(to *string) parsed {
	return func(text string) error {
		*to = strings.TrimSpace(text)
		if _, port, err := net.SplitHostPort(*to); err != nil || port == "" {
			return errors.New("it must be a host and a port, such as 127.0.0.1:7000")
		}
		return nil
	}
}

func hostNames(to *[]string) parsed {
	return func(list string) error {
		for name := range strings.SplitSeq(list, ",") {
			u, err := url.Parse("//" + strings.TrimSpace(name))
			if err != nil || u.Hostname() == "" || u.Path != "" {
				return errors.New("it must be a host's name, such as agents.example.com")
			}
			*to = append(*to, u.Hostname())
		}
		return nil
	}
}
