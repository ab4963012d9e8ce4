// Command runtime hosts AI coding agents in sessions that keep their settings and their conversation.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	_ "github.com/agentruntime/agentruntime/internal/app/prefault" // for a quicker start
)

func main() {
	a := newApp(os.Stdin, os.Stdout, os.Stderr)
	a.collector.relax()

	// With this, a closed pipe is an error from a write and no longer ends the process.
	// Ignoring the signal instead would pass that on to every agent.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, interrupt := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt)
	go func() {
		<-signals
		interrupt()
		<-signals
		os.Exit(exitInterrupted)
	}()
	os.Exit(a.run(ctx, os.Args[1:]))
}

// untilTerminated also ends the context at SIGTERM and SIGHUP. It is for the verbs that must clean up.
func untilTerminated(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return signal.NotifyContext(ctx, syscall.SIGTERM)
	}
	return signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
}
