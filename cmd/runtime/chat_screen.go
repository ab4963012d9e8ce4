package main

import (
	"context"
	"errors"
	"os"

	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// draw holds the chat on a terminal that it can draw on.
func (c *conversation) draw(ctx context.Context, keys, screen *os.File, session *messages.SessionInfo) error {
	ctx, cancel := untilTerminated(ctx)
	defer cancel()
	interrupts, release := takeInterrupts()
	defer release()
	if err := c.flush(); err != nil {
		return err
	}
	c.drawn = true
	// Lines are taken on a copy, since one may still be under way when the user leaves.
	taker := *c
	taker.app = new(*c.app)
	taker.stdin = &taker
	options := c.options(keys, screen, session)
	options.Interrupts, options.Take = interrupts, taker.takeDrawn
	last, err := chat.Run(ctx, options)
	if errors.Is(err, chat.ErrInterrupted) {
		return &exitError{status: exitInterrupted}
	}
	if len(last.GetRuns()) > 0 || last.GetBackgroundWork() {
		c.notice("the session is still at work; come back with: %s", c.shellCommand("chat", last.GetName()))
	} else if last != nil {
		c.notice("come back with: %s", c.shellCommand("chat", last.GetName()))
	}
	return err
}

func (c *conversation) options(keys, screen *os.File, session *messages.SessionInfo) chat.Options {
	commands := map[string]string{"help": "List the commands and the keys", "quit": leaves, "exit": leaves}
	for _, verb := range c.slashVerbs() {
		commands[verb.Name()] = verb.Short
	}
	return chat.Options{
		Keys: keys, Screen: screen, API: c.api, Session: session, Commands: commands,
		Advise: func(setting *messages.RefusedSetting) string { return c.settingHint(c.cmd, setting) },
	}
}

// takeDrawn is take for a chat that shows each run itself.
func (c *conversation) takeDrawn(ctx context.Context, line chat.Line) chat.Outcome {
	c.Console, c.mayWait, c.outcome = terminal.NewRelay(line.Say), line.MayWait, chat.Outcome{}
	c.take(ctx, line.Text)
	c.Out.EndLine()
	c.Err.EndLine()
	_ = c.Flush()
	c.outcome.Over = c.over
	return c.outcome
}

// inDrawnChat reports whether a verb runs in a chat that shows all the session's events, so that the verb need not.
func (a *app) inDrawnChat() bool {
	c := a.inChat()
	return c != nil && c.drawn
}
