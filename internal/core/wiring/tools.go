package wiring

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/internal/core/schema"
	"github.com/agentruntime/agentruntime/messages"
)

// Tool is one of the host's.
type Tool struct {
	tools.Spec
	Call func(ctx context.Context, session *messages.SessionInfo, run uint64, arguments string) (string, error)
	// Err says why it could not be made.
	Err error
}

// toolName has no hyphen, which some agents turn into an underscore, and no two underscores, with which others end a name.
var toolName = lazy.Regexp(`^[A-Za-z](_?[A-Za-z0-9])*$`)

// longestName leaves room for "mcp__agentruntime__" in the 64 characters that models' APIs allow.
const longestName = 45

func checkTools(all []Tool) error {
	for i, t := range all {
		var why error
		switch {
		case !toolName().MatchString(t.Name) || len(t.Name) > longestName:
			why = errors.New("a name is words of ASCII letters and digits, joined by single underscores; it begins with a letter, and has at most 45 characters")
		case tools.BuiltIn(t.Name) || slices.Contains(delegationTools, t.Name):
			why = errors.New("the runtime has one of that name; choose another")
		case slices.ContainsFunc(all[:i], func(other Tool) bool { return other.Name == t.Name }):
			why = errors.New("two tools have that name")
		case t.Timeout < 0:
			why = errors.New("its time limit is negative")
		case t.Err != nil:
			why = t.Err
		case gjson.Get(t.Schema, "type").Str != "object":
			why = errors.New("its input must be a struct or a map")
		default:
			why = schema.Check(t.Schema)
		}
		if why != nil {
			return fault.New(fault.Invalid, "the tool %q cannot be used: %v", t.Name, why)
		}
	}
	return nil
}

// hostTools returns the host's tools for one agent.
func (h *launcher) hostTools(now *turn) (funcs []tools.Func) {
	for _, t := range h.config.Tools {
		t.Timeout = cmp.Or(t.Timeout, h.limits.HookTimeout)
		funcs = append(funcs, tools.Func{Spec: t.Spec, Call: func(ctx context.Context, session, arguments string) (string, error) {
			ctx, cancel := now.bound(ctx)
			defer cancel()
			view, err := h.engine.Inspect(ctx, session)
			if err != nil {
				return "", err
			}
			info, run := view.State.Info(), view.State.GetRun().GetId()
			return h.hosted(ctx, "tool "+t.Name, func() (string, error) { return t.Call(ctx, info, run, arguments) })
		}})
	}
	return funcs
}

// errPanicked leaves out the panic's value, which was not written for an agent to read.
var errPanicked = errors.New("it failed inside the host, whose log says why")

// hosted calls the host's code. It survives a panic, and leaves the code running if the context ends first.
func (h *host) hosted(ctx context.Context, what string, f func() (string, error)) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		r := result{err: errPanicked}
		defer func() {
			if reason := recover(); reason != nil {
				h.config.Logger.Error("the host's "+what+" panicked", "panic", reason, "stack", string(debug.Stack()))
			}
			done <- r
		}()
		text, err := f()
		if err != nil {
			// Even Error is the host's code, and panics on a nil pointer.
			err = errors.New(err.Error())
		}
		r = result{text, err}
	}()
	select {
	case r := <-done:
		if r.err == nil || ctx.Err() == nil {
			return r.text, r.err
		}
	case <-ctx.Done():
	}
	return "", context.Cause(ctx)
}

// turn holds a context that ends if the agent's turn in progress is stopped. Between turns it holds none.
type turn struct {
	stopped atomic.Pointer[context.Context]
}

func (t *turn) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := t.stopped.Load()
	if stopped == nil {
		return ctx, cancel
	}
	if (*stopped).Err() != nil {
		cancel()
	}
	release := context.AfterFunc(*stopped, cancel)
	return ctx, func() { release(); cancel() }
}

// Prompt lets the host's tools see a stop. A call that merely outlasts its turn goes on.
func (g granted) Prompt(ctx context.Context, nativeID string, content []*messages.Content) (driver.Turn, error) {
	stopped, stop := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, stop)()
	g.turn.stopped.Store(&stopped)
	defer g.turn.stopped.Store(nil)
	return g.Conn.Prompt(ctx, nativeID, content)
}
