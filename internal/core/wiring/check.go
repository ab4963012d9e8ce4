package wiring

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	checkTimeout = 10 * time.Minute
	// checkBytes is how much of a check's output is kept.
	checkBytes = 16_000
)

// Check is a command or a function.
type Check struct {
	Command string
	Func    func(ctx context.Context, session *messages.SessionInfo, run uint64) error
	Timeout time.Duration
}

// check returns the check that a run's options name, with its time limit.
func (h *host) check(ctx context.Context, options *messages.RunOptions) (name string, check Check, err error) {
	catalog, err := h.config.Catalog(ctx)
	if err != nil {
		return "", check, err
	}
	name = cmp.Or(options.GetCheck(), options.GetUntil())
	check, configured := catalog.Checks[name]
	switch blank := strings.TrimSpace(check.Command) == ""; {
	case configured && blank == (check.Func == nil):
		err = fault.New(fault.Invalid, "the check %q needs either a command or a function in the configuration", name)
	case check.Timeout < 0:
		err = fault.New(fault.Invalid, "the check %q has a negative time limit; leave it zero for the default", name)
	case configured:
	case options.GetCheck() != "":
		err = fault.New(fault.Invalid, "there is no check %q; add it to the configuration", name)
	case strings.TrimSpace(name) == "" || strings.Contains(name, "\x00"):
		err = fault.New(fault.Invalid, "the check's command %q is empty or holds a NUL", name)
	default:
		check.Command = name
	}
	check.Timeout = cmp.Or(options.GetCheckTimeout().AsDuration(), check.Timeout, checkTimeout)
	return name, check, err
}

// Known implements [deps.Checker].
func (h *launcher) Known(ctx context.Context, options *messages.RunOptions) error {
	if options.GetCheck() == "" && options.GetUntil() == "" {
		return nil
	}
	_, _, err := h.check(ctx, options)
	return err
}

// Check implements [deps.Checker].
func (h *launcher) Check(ctx context.Context, now *state.State, caller mail.Caller) (*messages.CheckEnded, error) {
	name, check, err := h.check(ctx, now.GetRun().GetOptions())
	if err != nil {
		return nil, err
	}
	var command process.Config
	if check.Func == nil {
		// Making a sandbox walks the folder, which is not the check's time.
		if command, err = h.shell(ctx, now, caller, check.Command, now.Cwd()); err != nil {
			return nil, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	output, code := &process.End{Limit: checkBytes}, 0
	if check.Func == nil {
		code, err = process.Run(limited, command, output)
	} else {
		code, err = h.callCheck(limited, name, check, now, output)
	}
	timedOut := err != nil && limited.Err() != nil
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err != nil && !timedOut {
		return nil, err
	}
	text, omitted := output.Text()
	return &messages.CheckEnded{
		Check: name, Passed: code == 0 && !timedOut, ExitCode: int32(code), TimedOut: timedOut, Output: text, OutputOmitted: omitted,
	}, nil
}

// callCheck gives a function's result in the terms of [process.Run].
func (h *host) callCheck(ctx context.Context, name string, check Check, now *state.State, output *process.End) (code int, err error) {
	_, err = h.hosted(ctx, "check "+name, func() (string, error) { return "", check.Func(ctx, now.Info(), now.GetRun().GetId()) })
	switch {
	case err == nil:
		return 0, nil
	case errors.Is(err, errPanicked) || ctx.Err() != nil:
		return -1, err
	}
	_, err = output.Write([]byte(err.Error()))
	return 1, err
}

// shell returns what runs a script in a session's sandbox, if it has one, with both streams of output in one.
func (h *launcher) shell(ctx context.Context, now *state.State, caller mail.Caller, script, cwd string) (process.Config, error) {
	return h.command(ctx, now, caller, cwd, "/bin/sh", "-c", `exec /bin/sh -c "$0" </dev/null 2>&1`, script)
}
