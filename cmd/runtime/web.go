package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/api/web"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) webVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Watch and drive sessions in a browser",
		Long: `Serve a page that shows the sessions, until Ctrl-C. Open the address that it prints.

The address holds the token: $AGENTRUNTIME_TOKEN, or else a new one at each start.
Whoever has it can make the agents work in your name.`,
		Example: `  runtime web
  runtime web --listen 127.0.0.1:7070`,
		Args: takes(),
	}
	var address string
	cmd.Flags().Var(hostPort(&address), "listen", "a loopback `HOST:PORT` (default a free port of 127.0.0.1)")
	cmd.RunE = a.atHome(func(ctx context.Context, _ []string) error {
		ctx, cancel := untilTerminated(ctx)
		defer cancel()
		return a.servePage(ctx, cmp.Or(address, "127.0.0.1:0"))
	})
	return cmd
}

func (a *app) servePage(ctx context.Context, address string) error {
	if host, _, _ := net.SplitHostPort(address); !guard.Loopback(host) {
		return usageError("%s is not on loopback, and this verb has no TLS; use 127.0.0.1\n"+
			"for other machines, the server has the page too: runtime serve --listen HOST:PORT --tls-cert FILE --tls-key FILE", address)
	}
	token, err := guard.TokenFromEnv()
	if err != nil {
		return err
	}
	token = cmp.Or(token, guard.NewToken())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("the page cannot be served: %w; choose another port, or leave out --listen for a free one", err)
	}
	defer func() { _ = listener.Close() }()
	// A server that cannot start, or refuses us, is better reported here than in a browser.
	if _, err := a.api.GetServer(ctx, &messages.GetServerRequest{}); err != nil {
		return err
	}

	// A browser sends no fragment, so the token is in no request line.
	fmt.Fprintf(a.Out, "http://%s/#token=%s\n", listener.Addr(), url.PathEscape(token))
	a.notice("open that address in a browser; Ctrl-C closes the page's port, and stops no run")
	_ = a.Flush()

	server := web.Gateway(token, a.api)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}
