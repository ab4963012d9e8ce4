package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitTimedOut    = 3
	exitNoSession   = 4
	exitInterrupted = 130
)

// exitError is an error that is worded for the user, and knows its exit status.
type exitError struct {
	status  int
	message string
	// setting is what the agent refused, if that is the cause.
	setting *messages.RefusedSetting
}

func (e *exitError) Error() string { return e.message }

func usageError(format string, args ...any) error {
	return &exitError{status: exitUsage, message: fmt.Sprintf(format, args...)}
}

// exitWith is for a verb that has shown its failures already.
func exitWith(status int) error {
	if status == 0 {
		return nil
	}
	return &exitError{status: status}
}

// runOutcome returns nil for a run that has completed, and otherwise the error with its exit status.
func runOutcome(run uint64, status messages.RunStatus, cause *messages.Failure) error {
	if status == messages.RunStatus_RUN_STATUS_COMPLETED {
		return nil
	}
	exit := &exitError{status: exitInterrupted, setting: cause.GetSetting()}
	exit.message = fmt.Sprintf("run %d %s: %s", run, enumWord(status, "RUN_STATUS_"), cmp.Or(cause.GetMessage(), "no cause was given"))
	switch code := cause.GetCode(); {
	case status == messages.RunStatus_RUN_STATUS_FAILED, code == fault.Closed, code == fault.Budget:
		exit.status = exitFailed
	case code == fault.TimedOut:
		exit.status = exitTimedOut
	}
	return exit
}

// errReaderGone ends a listing that nobody reads any more, as after "| head". It is no failure.
var errReaderGone = errors.New("stdout is closed")

// report shows an error with the next step, and returns the exit status.
func (a *app) report(ctx context.Context, cmd *cobra.Command, err error) int {
	if err == nil || errors.Is(err, errReaderGone) {
		return 0
	}
	if !a.working {
		message := strings.TrimSpace(err.Error())
		if strings.HasPrefix(message, "unknown shorthand flag") || strings.HasPrefix(message, "bad flag syntax") {
			message += "\nif that is a name or a text, put -- before it"
		}
		if message == "unknown flag: --version" {
			message += "\nprint the version with: runtime version"
		}
		err = usageError("%s", message)
	}
	exit := a.explain(ctx, cmd.Name(), err)
	if exit.status == exitInterrupted && slices.Contains([]string{"set", "reset", "switch", "rewind", "delete"}, cmd.Name()) {
		see := a.command("list", "")
		if cmd.Flags().NArg() == 1 {
			see = a.command("show", cmd.Flags().Arg(0))
		}
		exit.message = fmt.Sprintf("stopped waiting, and the %s may go on; see with: %s", cmd.Name(), see)
	}
	a.Err.EndLine()
	if exit.message != "" {
		a.Say(terminal.Red, exit.message)
	}
	if exit.status == exitUsage && a.inChat() != nil {
		fmt.Fprintf(a.Err, "usage: %s\nsee: /%s --help\n", slashUse(cmd), cmd.Name())
	} else if exit.status == exitUsage {
		fmt.Fprintf(a.Err, "usage: %s\nsee: %s --help\n", cmd.UseLine(), cmd.CommandPath())
	}
	if exit.setting != nil {
		fmt.Fprintln(a.Err, a.settingHint(cmd, exit.setting))
	}
	return exit.status
}

func (a *app) explain(ctx context.Context, verb string, err error) *exitError {
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return &exitError{status: exitInterrupted}
	}
	exit := &exitError{status: exitFailed, message: err.Error()}
	wire, _ := errors.AsType[*connect.Error](err)
	switch failure := rpc.Failure(err); {
	case failure != nil:
		exit.message, exit.setting = failure.Error(), failure.GetSetting()
		if failure.GetCode() == fault.NotFound {
			exit.status = exitNoSession
		}
	case wire == nil:
	case connect.IsWireError(err):
		exit.message = wire.Message()
	case strings.Contains(wire.Message(), "invalid UTF-8"): // protobuf has no type for this
		return &exitError{status: exitUsage, message: "an argument, or the working folder's path, is not valid UTF-8"}
	case a.api != nil && a.api.Remote():
		exit.message = fmt.Sprintf("the connection broke before the server had answered (%s)\nsee what took effect with: %s",
			wire.Message(), a.command("list", ""))
	default:
		exit.message = fmt.Sprintf("the server closed or died before it had answered (%s)\n"+
			"what it had stored is safe; see what took effect with: %s",
			wire.Message(), a.command("list", ""))
	}
	exit.message = verb + " failed: " + strings.TrimPrefix(exit.message, verb+" failed: ")
	return exit
}

// settingHint says how to get past a refused setting.
func (a *app) settingHint(cmd *cobra.Command, setting *messages.RefusedSetting) string {
	field := setting.GetField()
	offered := slices.DeleteFunc(slices.Clone(setting.GetOffered()), func(v string) bool { return v == setting.GetValue() })
	// After these verbs no session has the setting, so the same command is the place to change it.
	again := slices.Contains([]string{"new", "adopt", "exec", "switch", "demo"}, cmd.Name()) || cmd.Name() == "chat" && a.inChat() == nil
	if len(offered) == 0 {
		if again || cmd.Name() == "set" {
			return fmt.Sprintf("try again without %s", terminal.Line(field))
		}
		return "leave it to the agent with: " + a.command("set", cmd.Flags().Arg(0), "--unset", field)
	}
	flag := []string{"--option", field + "=" + offered[0]}
	if field == "model" || field == "mode" {
		flag = []string{"--" + field, offered[0]}
	}
	if again {
		return "choose another, such as: " + terminal.Line(terminal.Command(flag...))
	}
	return "choose another with: " + a.command("set", cmd.Flags().Arg(0), flag...)
}

// command writes a command line about a session, ready to paste.
func (a *app) command(verb, session string, rest ...string) string {
	if c := a.inChat(); c != nil && c.isCommand(verb) && (c.drawn || c.keyboard != nil || verb != "permit" && verb != "answer") {
		return terminal.Line(terminal.Command(append([]string{"/" + verb}, rest...)...))
	}
	return a.shellCommand(verb, session, rest...)
}

// shellCommand is command for a shell, even in a chat.
func (a *app) shellCommand(verb, session string, rest ...string) string {
	words := append([]string{"runtime", verb}, a.serverFlags()...)
	switch {
	case session == "":
		words = append(words, rest...)
	case strings.HasPrefix(session, "-"):
		flags := slices.IndexFunc(append(slices.Clip(rest), "--"), func(word string) bool { return strings.HasPrefix(word, "--") })
		words = slices.Concat(words, rest[flags:], []string{"--", session}, rest[:flags])
	default:
		words = slices.Concat(words, []string{session}, rest)
	}
	return terminal.Line(terminal.Command(words...))
}
