package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"time"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

func (c *conversation) interact(ctx context.Context, keys *os.File, session *messages.SessionInfo) (err error) {
	ctx, cancel := untilTerminated(ctx)
	defer cancel()
	screen := c.stderr
	if !c.Err.Terminal() {
		screen = c.stdout
	}
	if c.editor, err = chat.Open(keys, screen); err != nil {
		return err
	}
	defer c.editor.Close()
	c.Interactive(true)
	defer c.Interactive(false)
	defer c.takeSignals()()

	c.Say(terminal.Faint, terminal.Line(session.GetName()+": "+describeSettings(session))+"\nCtrl-C stops a turn, Ctrl-D leaves, /help lists the commands.")
	c.recall(ctx, session)
	for _, run := range session.GetRuns() {
		c.notice("[joining run %d]", run.GetId())
		c.stoppable(ctx, func(ctx context.Context) { c.report(ctx, c.cmd, c.follow(ctx, run.GetId())) })
	}
	for !c.over {
		c.Out.EndLine()
		c.Err.Print("\n")
		if err := c.flush(); err != nil {
			return err
		}
		var line string
		prompt := c.Paint(terminal.Bold, "> ")
		c.between.during(ctx, func(ctx context.Context) { line, err = c.editor.Read(ctx, prompt) })
		switch {
		case errors.Is(err, context.Canceled) && ctx.Err() == nil: // The prompt made way for the agent.
		case errors.Is(err, chat.ErrInterrupted):
			c.notice("Ctrl-D leaves.")
		case errors.Is(err, io.EOF):
			c.over = true
			c.Err.Print("\n")
		case err != nil:
			c.Err.Print("\n")
			return &exitError{status: exitInterrupted}
		default:
			c.stoppable(ctx, func(ctx context.Context) { c.take(ctx, line) })
		}
	}
	return nil
}

// takeSignals makes SIGINT mean Ctrl-C, where it would otherwise end the command.
func (c *conversation) takeSignals() (release func()) {
	signals := make(chan os.Signal, 1)
	signal.Reset(os.Interrupt)
	signal.Notify(signals, os.Interrupt)
	go func() {
		for range signals {
			c.editor.Interrupt()
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

// stoppable does work whose context ends at Ctrl-C. A second one is the way out if the server hangs.
func (c *conversation) stoppable(ctx context.Context, work func(context.Context)) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var pressed atomic.Bool
	c.editor.OnInterrupt(func() {
		if stop(); pressed.Swap(true) {
			c.editor.Close()
			os.Exit(exitInterrupted)
		}
	})
	defer c.editor.OnInterrupt(nil)
	work(ctx)
}

// recall gives the editor the session's recent messages and the words that it can complete.
// They come from the log and not from a history file, so that deleting a session leaves nothing behind.
func (c *conversation) recall(ctx context.Context, session *messages.SessionInfo) {
	const recent = 2000
	var theirs []string
	for events := range watch(ctx, c.api, &messages.WatchRequest{Session: c.session, After: max(session.GetLastSeq(), recent) - recent}) {
		for _, event := range events {
			if message := event.GetUserMessage(); message.GetOrigin() == messages.Origin_ORIGIN_UNSPECIFIED {
				c.editor.Remember(message.GetText())
			}
			if commands := event.GetAgentCommands(); commands != nil {
				theirs = commands.GetNames()
			}
		}
	}
	c.editor.Words = func() []string {
		// No key is read meanwhile.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		words := append(c.commands(), theirs...)
		found, _ := c.api.ListSkills(ctx, &messages.ListSkillsRequest{Session: c.id})
		for _, skill := range found.GetSkills() {
			words = append(words, skill.GetName())
		}
		for i := range words {
			words[i] = "/" + words[i]
		}
		return words
	}
}
