package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"

	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/messages"
)

// mostAhead is how many lines can be typed ahead and still be told from an answer.
const mostAhead = 1024

var errLineDropped = errors.New("the line was dropped")

// keyboard gives the lines that the terminal itself has edited.
type keyboard struct {
	lines      chan string
	interrupts <-chan os.Signal
	// ahead were typed before a dialog was shown, and so are no answer to it.
	ahead []string
}

func newKeyboard(keys io.Reader, interrupts <-chan os.Signal) *keyboard {
	k := &keyboard{lines: make(chan string, mostAhead), interrupts: interrupts}
	go func() {
		defer close(k.lines)
		for scanner := bufio.NewScanner(keys); scanner.Scan(); {
			k.lines <- validText(scanner.Text())
		}
	}()
	return k
}

func (k *keyboard) read(ctx context.Context) (line string, _ error) {
	if len(k.ahead) > 0 {
		line, k.ahead = k.ahead[0], k.ahead[1:]
		return line, nil
	}
	select {
	case line, ok := <-k.lines:
		if !ok {
			return "", io.EOF
		}
		return line, nil
	case <-k.interrupts:
		return "", errLineDropped
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// answers gives the lines that are typed from now on.
func (k *keyboard) answers() <-chan string {
	for len(k.lines) > 0 {
		k.ahead = append(k.ahead, <-k.lines)
	}
	return k.lines
}

// interact holds the chat a line at a time, for a terminal that is dumb, or whose stdout is elsewhere or is JSON.
func (c *conversation) interact(ctx context.Context, keys io.Reader, session *messages.SessionInfo) (err error) {
	ctx, cancel := untilTerminated(ctx)
	defer cancel()
	interrupts, release := takeInterrupts()
	defer release()
	c.keyboard = newKeyboard(keys, interrupts)

	c.Say(terminal.Faint, terminal.Line(session.GetName()+": "+describeSettings(session))+"\nCtrl-C stops a turn, Ctrl-D leaves, /help lists the commands.")
	for _, run := range session.GetRuns() {
		c.notice("[joining run %d]", run.GetId())
		c.stoppable(ctx, func(ctx context.Context) { c.report(ctx, c.cmd, c.follow(ctx, run.GetId())) })
	}
	for !c.over {
		c.Out.EndLine()
		c.Err.Print("\n> ")
		if err := c.flush(); err != nil {
			return err
		}
		var line string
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
			c.stoppable(ctx, func(ctx context.Context) { c.take(ctx, line) })
		}
	}
	return nil
}

// takeInterrupts makes SIGINT the chat's, where it would otherwise end the command.
func takeInterrupts() (_ <-chan os.Signal, release func()) {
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
					os.Exit(exitInterrupted)
				}
			}
		}
	}()
	work(ctx)
	if close(done); <-pressed {
		c.keyboard.answers()
		c.keyboard.ahead = nil
	}
}
