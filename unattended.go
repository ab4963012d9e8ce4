package agentruntime

import (
	"context"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/schema"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// CarryOn has the run go on as a new attempt after a crash of the host, a lost node, a dead agent,
// a full window or a usage limit, for which it waits if no fallback is left. Such a run declines questions.
func CarryOn() Input {
	return option(func(o *messages.RunOptions) { o.CarryOn = true })
}

// Until has the shell run a command after each turn, in the session's folder and sandbox. Success completes
// the run. Otherwise the agent gets the end of the output, and goes on. It implies [CarryOn].
// The command is stored, so it should hold no secret. If it is the name of a [Check], that is run instead.
func Until(command string) Input {
	if strings.TrimSpace(command) == "" {
		return invalid("the command for Until is empty")
	}
	return option(func(o *messages.RunOptions) { o.Until = command })
}

// UntilCheck is [Until] with one of Config.Checks. The name is never taken for a command.
func UntilCheck(name string) Input {
	if name == "" {
		return invalid("the name for UntilCheck is empty")
	}
	return option(func(o *messages.RunOptions) { o.Check = name })
}

// MaxTurns fails the run with [ErrCheckFailed] if its check still fails after n turns. By default n is 10.
func MaxTurns(n int) Input {
	if n < 1 || n > math.MaxInt32 {
		return invalid("a run cannot have %d turns; give MaxTurns at least 1", n)
	}
	return option(func(o *messages.RunOptions) { o.MaxTurns = uint32(n) })
}

// CheckTimeout bounds each check of the run. One that takes longer has failed.
func CheckTimeout(d time.Duration) Input {
	return option(func(o *messages.RunOptions) { o.CheckTimeout = durationpb.New(d) })
}

// Schema requires the final message to be JSON that fits a JSON Schema, of draft 2020-12 or draft-07.
// If it does not, the agent is told why, twice at most, and then the run fails with [ErrSchema].
func Schema(text string) Input {
	if err := schema.Check(text); err != nil {
		return Input{err: err}
	}
	return option(func(o *messages.RunOptions) { o.Schema = text })
}

// SchemaFor is [Schema] with the schema of a Go type, which [Result.Decode] can then fill. Tags count as in [NewTool].
func SchemaFor[T any]() Input {
	text, err := schema.For[T]()
	if err != nil {
		return invalid("the type has no JSON Schema: %v", err)
	}
	return Schema(text)
}

func option(set func(*messages.RunOptions)) Input {
	return Input{apply: func(r *messages.PromptRequest) {
		if r.Options == nil {
			r.Options = &messages.RunOptions{}
		}
		set(r.Options)
	}}
}

func invalid(format string, args ...any) Input {
	return Input{err: fault.New(fault.Invalid, format, args...)}
}

// Check says whether a run's work is done. It has either Command or Func. A run stores
// only its name, so it outlives a crash, after which the check may be run a second time.
type Check struct {
	// Command is for the shell, as with [Until].
	Command string
	// Func passes by returning nil. The agent gets an error's text as the output. It runs in the
	// host, outside any sandbox. A panic fails the run, and once the context ends it is not waited for.
	Func func(context.Context, Call) error
	// Timeout applies unless the run has a [CheckTimeout]. By default it is 10 minutes.
	Timeout time.Duration
}

func checksOf(checks map[string]Check, o *opening) map[string]wiring.Check {
	converted := map[string]wiring.Check{}
	for name, c := range checks {
		check := wiring.Check{Command: c.Command, Timeout: c.Timeout}
		if c.Func != nil {
			check.Func = func(ctx context.Context, session *messages.SessionInfo, run uint64) error {
				call, err := o.call(ctx, session, run)
				if err != nil {
					return err
				}
				return c.Func(ctx, call)
			}
		}
		converted[name] = check
	}
	return converted
}
