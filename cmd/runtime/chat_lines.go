package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// interact holds the chat a line at a time, for a terminal that is dumb, or whose stdout is elsewhere or is JSON.
func (c *conversation) interact(ctx context.Context, keys *os.File, session *messages.SessionInfo) (err error) {
	ctx, cancel := untilTerminated(ctx)
	defer cancel()
	interrupts, release := takeInterrupts()
	defer release()
	screen, _ := c.stderr.(*os.File)
	if c.keyboard, err = newKeyboard(ctx, c.options(keys, screen, session), interrupts); err != nil {
		return err
	}
	defer c.keyboard.close()

	c.Say(terminal.Faint, terminal.Line(session.GetName()+": "+describeSettings(session))+"\nCtrl-C stops a turn, Ctrl-D leaves, /help lists the commands.")
	for _, run := range session.GetRuns() {
		c.notice("[joining run %d]", run.GetId())
		c.stoppable(ctx, func(ctx context.Context) { c.report(ctx, c.cmd, c.follow(ctx, run.GetId())) })
	}
	for !c.over {
		c.Out.EndLine()
		if c.Err.Print("\n"); c.keyboard.editor == nil {
			c.Err.Print("> ")
		}
		if err := c.flush(); err != nil {
			return err
		}
		var line string
		typedAhead := len(c.keyboard.ahead) > 0
		c.between.during(ctx, func(ctx context.Context) { line, err = c.keyboard.read(ctx) })
		switch {
		case errors.Is(err, context.Canceled) && ctx.Err() == nil: // The prompt made way for the agent.
		case errors.Is(err, errLineDropped):
			c.notice("Ctrl-D leaves.")
		case errors.Is(err, io.EOF):
			c.over = true
			c.Err.EndLine()
		case err != nil:
			return &exitError{status: exitInterrupted}
		default:
			c.Err.LineEnded()
			if typedAhead || !c.keyboard.holds(c.Console, line) {
				c.stoppable(ctx, func(ctx context.Context) { c.take(ctx, line) })
			}
		}
	}
	return nil
}

// takeInterrupts makes SIGINT the chat's, where it would otherwise end the command.
func takeInterrupts() (_ chan os.Signal, release func()) {
	signals := make(chan os.Signal, 1)
	signal.Reset(os.Interrupt)
	signal.Notify(signals, os.Interrupt)
	return signals, func() { signal.Stop(signals) }
}

// stoppable does work whose context ends at Ctrl-C, which also drops what was typed ahead.
// A second one is the way out if the server hangs.
func (c *conversation) stoppable(ctx context.Context, work func(context.Context)) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done, pressed := make(chan struct{}), make(chan bool)
	go func() {
		for once := false; ; once = true {
			select {
			case <-done:
				pressed <- once
				return
			case <-c.keyboard.interrupts:
				if stop(); once {
					c.keyboard.close()
					os.Exit(exitInterrupted)
				}
			}
		}
	}()
	work(ctx)
	if close(done); <-pressed {
		c.keyboard.overtaken = overtaken{}
		c.keyboard.setAside(c.Console)
		c.keyboard.ahead = nil
	}
}
