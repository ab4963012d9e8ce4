// Command service embeds the runtime in an HTTP service that gives each ticket an agent of its own.
// It checks no caller, so it listens on loopback alone.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/agentruntime/agentruntime"
)

func main() {
	dir := flag.String("dir", "tickets", "folder of the database")
	agent := flag.String("agent", "opencode", "agent that answers")
	flag.Parse()
	if err := serve(*dir, *agent); err != nil {
		log.Fatal(err)
	}
}

func serve(dir, agent string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// Without Env, an agent gets none of this process's keys.
	rt, err := agentruntime.Open(ctx, agentruntime.Config{Dir: dir, Env: os.Environ(), Logger: slog.Default()})
	if err != nil {
		return err
	}
	server := &http.Server{Addr: "127.0.0.1:8080", Handler: routes(rt, agent), ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	// The runtime closes first: that ends the runs, and so the requests that follow them.
	return errors.Join(err, rt.Close(context.Background()), server.Shutdown(context.Background()))
}
