package testkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

var errGone = fmt.Errorf("the scripted agent has ended: %w", fault.AgentExited)

// conn is one process of an agent. The agent's lock guards what changes.
type conn struct {
	launched
	spec   driver.Spec
	host   driver.Host
	gone   chan struct{}
	open   map[string]*native
	newest *native
	// requests counts its permission requests and questions. Each has its number as its id.
	requests int
}

// begin records a call and runs its steps.
func (c *conn) begin(ctx context.Context, call Call) (*exchange, error) {
	call.Spec, call.Command, call.Env = c.spec, c.command, c.env
	x := &exchange{ctx: ctx, conn: c, id: call.NativeID}
	var taken script
	var err error
	c.agent.change(func() {
		taken = c.agent.record(call)
		err = c.prepare(x, call)
	})
	if err != nil {
		return x, err
	}
	x.scripted = slices.ContainsFunc(taken.steps, func(s Step) bool { return !s.pause })
	return x, x.run(taken)
}

// prepare finds the native session that a call is about.
func (c *conn) prepare(x *exchange, call Call) error {
	if closed(c.gone) && call.Method != Close {
		return fmt.Errorf("%w: %w", errGone, driver.ErrNotSent)
	}
	switch call.Method {
	case NewSession:
		x.id = c.agent.nextID()
		x.native = c.agent.newNative(x.id, &memory{cwd: c.spec.Cwd})
	case LoadSession:
		x.native = c.agent.newNative(x.id, c.agent.saved[x.id])
	case Set, Prompt:
		if x.native = c.open[x.id]; x.native == nil {
			return fmt.Errorf("the native session %q is not open", x.id)
		}
	}
	if call.Method == Prompt {
		x.native.memory.turns = append(x.native.memory.turns, strings.Join(call.Texts(), "\n"))
		if x.id != "" {
			c.agent.saved[x.id] = x.native.memory
		}
	}
	return nil
}

func (c *conn) attach(x *exchange) {
	c.agent.change(func() {
		x.native.id = x.id
		c.open[x.id], c.newest = x.native, x.native
	})
	if !x.withhold {
		x.reportCatalog()
	}
}

func (c *conn) NewSession(ctx context.Context) (string, error) {
	x, err := c.begin(ctx, Call{Method: NewSession})
	if err != nil {
		return "", err
	}
	c.attach(x)
	return x.id, nil
}

func (c *conn) LoadSession(ctx context.Context, nativeID string) (driver.Loaded, error) {
	x, err := c.begin(ctx, Call{Method: LoadSession, NativeID: nativeID})
	if err != nil {
		return driver.Loaded{}, err
	}
	if x.native.memory == nil {
		return driver.Loaded{}, fault.New(fault.ResumeFailed, "no such session: %s", nativeID)
	}
	var loaded driver.Loaded
	c.agent.change(func() {
		if turns := x.native.memory.turns; !x.noReplay {
			loaded.Replay = &driver.Replay{Empty: len(turns) == 0, UserMessages: slices.Clone(turns)}
		}
		if x.id != nativeID {
			loaded.ID, c.agent.saved[x.id] = x.id, x.native.memory
		}
	})
	c.attach(x)
	return loaded, nil
}

func (c *conn) Set(ctx context.Context, nativeID string, setting driver.Setting) error {
	x, err := c.begin(ctx, Call{Method: Set, NativeID: nativeID, Setting: setting})
	switch {
	case err != nil:
		return err
	case x.pretend:
		x.reportCatalog()
		return nil
	}
	return x.change(setting.Field, setting.Value)
}

func (c *conn) Prompt(ctx context.Context, nativeID string, content []*messages.Content) (driver.Turn, error) {
	x, err := c.begin(ctx, Call{Method: Prompt, NativeID: nativeID, Content: content})
	switch {
	case errors.Is(err, context.Canceled):
		return driver.Turn{StopReason: "cancelled", Tokens: x.spent}, nil
	case errors.Is(err, driver.ErrNotSent) && x.native != nil:
		x.dropPrompt()
		return driver.Turn{}, err
	case err != nil:
		return driver.Turn{Tokens: x.spent}, err
	case !x.scripted:
		var reply string
		c.agent.change(func() { reply = x.native.reply() })
		x.send(&messages.AgentMessage{Text: reply})
	}
	return driver.Turn{StopReason: cmp.Or(x.turn.StopReason, "end_turn"), Tokens: cmp.Or(x.turn.Tokens, x.spent)}, nil
}

func (c *conn) CloseSession(ctx context.Context, nativeID string) error {
	_, err := c.begin(ctx, Call{Method: CloseSession, NativeID: nativeID})
	if err == nil {
		c.agent.change(func() { delete(c.open, nativeID) })
	}
	return err
}

func (c *conn) Close(ctx context.Context) error {
	defer c.end()
	_, err := c.begin(ctx, Call{Method: Close})
	return err
}

func (c *conn) end() {
	c.agent.change(func() {
		if !closed(c.gone) {
			close(c.gone)
		}
		c.agent.live = slices.DeleteFunc(c.agent.live, func(other *conn) bool { return other == c })
	})
}
