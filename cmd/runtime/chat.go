package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/chat"
	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/charset"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/messages"
)

func (a *app) chatVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "chat [NAME] [--agent AGENT | --profile PROFILE | --continue]",
		Short: "Talk to a session, with the verbs as slash commands",
		Long: `Talk to a session. Ctrl-C stops a turn, Ctrl-D leaves, and /help lists the slash commands and the keys.

With --agent or --profile it creates the session, which then needs no NAME, and takes the flags of "runtime new".
If stdin is not a terminal, each of its lines is a message or a command, and the exit status is that of the first to fail.`,
		Example: `  runtime chat --agent claude
  runtime chat --continue
  runtime chat fix-ci
  printf '%s\n' /reset "Why is CI red?" | runtime chat fix-ci`,
		Args: takes("[NAME]"),
	}
	choice := chatFlags(cmd)
	cmd.RunE = a.atHome(func(ctx context.Context, args []string) error {
		session, err := choice.open(ctx, a, args)
		if err != nil {
			return err
		}
		c := &conversation{app: new(*a), cmd: cmd, id: session.GetId()}
		c.setName(session.GetName())
		c.stdin = c
		keys, _ := a.stdin.(*os.File)
		if screen, _ := a.stdout.(*os.File); terminal.Is(keys) && terminal.Is(screen) && !terminal.Dumb() && !a.json {
			return c.draw(ctx, keys, screen, session)
		}
		c.between = c.newBetweenTurns(session)
		if choice.latest {
			c.notice("continuing %s: %s", session.GetName(), describeSettings(session))
		} else if choice.creates() {
			c.showNotices(ctx, session.GetId(), 0)
			c.notice("created %s: %s", session.GetName(), describeSettings(session))
			c.showWorkspace(session)
		}
		if terminal.Is(keys) && a.Err.Terminal() {
			return c.interact(ctx, keys, session)
		}
		return c.script(ctx, a.stdin)
	})
	return cmd
}

// conversation is a chat in progress. The verbs that it runs get it as their stdin, which is how they find it.
type conversation struct {
	*app
	cmd *cobra.Command
	// session is how commands name the session, and id is what finds it again after a rename.
	session, id string
	over        bool

	// drawn says that package chat has the terminal. The next two are about the line that it has handed over.
	drawn   bool
	mayWait bool
	outcome chat.Outcome

	// A chat that is not drawn has these, and the keyboard only on a terminal.
	between  *betweenTurns
	keyboard *keyboard
}

func (c *conversation) setName(name string) {
	if c.session = name; strings.HasPrefix(name, "-") {
		c.session = c.id
	}
}

// refresh follows a rename, and reports whether the session is known to be gone.
func (c *conversation) refresh(ctx context.Context) (gone bool) {
	found, err := c.api.GetSession(ctx, &messages.GetSessionRequest{Session: c.id})
	if err == nil {
		c.setName(found.GetSession().GetName())
	}
	return rpc.Failure(err).GetCode() == fault.NotFound
}

func (*conversation) Read([]byte) (int, error) {
	return 0, errors.New("in a chat, stdin is the chat's own")
}

// inChat returns the chat that a verb runs in, or nil.
func (a *app) inChat() *conversation {
	c, _ := a.stdin.(*conversation)
	return c
}

// keyboard returns that of the chat that a verb runs in, or nil.
func (a *app) keyboard() *keyboard {
	if c := a.inChat(); c != nil {
		return c.keyboard
	}
	return nil
}

func (c *conversation) script(ctx context.Context, stdin io.Reader) error {
	limit, err := c.api.PromptBytes(ctx)
	if err != nil {
		return err
	}
	lines, status := bufio.NewScanner(charset.DecodeLossy(stdin)), 0
	lines.Buffer(nil, limit+len("\r\n"))
	for !c.over {
		var more bool
		c.between.during(ctx, func(ctx context.Context) {
			more, err = interruptible(ctx, func() (bool, error) { return lines.Scan(), lines.Err() })
		})
		if errors.Is(err, bufio.ErrTooLong) {
			return fmt.Errorf("a line is over the prompt's limit of %s; neither it nor any after it was sent", limits.Size(limit))
		} else if err != nil {
			return err
		}
		if !more {
			break
		}
		status = cmp.Or(status, c.take(ctx, lines.Text()))
		if ctx.Err() != nil {
			return &exitError{status: exitInterrupted}
		}
		if err := c.flush(); err != nil {
			return err
		}
	}
	return exitWith(status)
}

// take carries out one line, shows any error, and returns the status that a command would have.
func (c *conversation) take(ctx context.Context, line string) (status int) {
	if strings.TrimSpace(line) == "" {
		return 0
	}
	if status, known := c.slash(ctx, line); known {
		return status
	}
	if word, escaped := strings.CutPrefix(line, "//"); escaped && c.isCommand(firstWord(word)) {
		line = line[1:]
	}
	c.refresh(ctx)
	response, err := c.send(ctx, &messages.PromptRequest{Session: c.session, Content: []*messages.Content{textBlock(line)}, Env: home.AgentEnv()})
	if err == nil && response.GetReloaded() != nil {
		err = c.printReload(response.GetReloaded())
	} else if err == nil {
		err = c.follow(ctx, response.GetRun())
	}
	status = c.report(ctx, c.cmd, err)
	c.over = status == exitNoSession
	return status
}

func (c *conversation) follow(ctx context.Context, id uint64) error {
	if c.drawn {
		c.outcome.Run = id
		return nil
	}
	run := c.newFollower(c.session, id)
	return run.follow(ctx, run.stop)
}
