package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// follower shows one run until it ends, or with no run the work between a chat's turns.
type follower struct {
	*app
	session string
	run     uint64

	calls   work.Calls
	display display
	asker   asker
	// doing is what the progress line says, or empty for none.
	doing string
	end   *messages.RunEnded
}

func (a *app) newFollower(session string, run uint64) *follower {
	return &follower{
		app: a, session: session, run: run,
		display: display{app: a, tools: toolLines{console: a.Console}}, asker: asker{app: a, session: session},
	}
}

// follow returns how the run ended. When the context ends, it calls stop and goes on waiting.
func (f *follower) follow(interrupt context.Context, stop func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	defer cancel()
	// The stop is sent from outside the loop, which a full pipe on stdout may be holding up.
	stopped := make(chan error, 1)
	defer context.AfterFunc(interrupt, func() { stopped <- stop(ctx) })()

	// So little is live that a flood of events would otherwise spend its time in the collector.
	defer debug.SetGCPercent(debug.SetGCPercent(400))

	defer f.EndProgress()
	defer f.asker.release()
	f.doing = "waiting for the run's turn"
	batches := receive(ctx, f.api, &messages.WatchRequest{Session: f.session, Run: f.run, AsStored: !f.json})
	for interrupted := interrupt.Done(); f.end == nil; {
		var err error
		if f.asker.current == nil && f.doing != "" {
			f.Progress(f.doing)
		} else {
			f.EndProgress()
		}
		select {
		case <-interrupted:
			interrupted = nil
			f.asker.release()
			f.notice("stopping run %d; press Ctrl-C again to leave without waiting", f.run)
		case err = <-stopped:
			// Without an answer, the server has gone, and the stream is about to say so.
			if !connect.IsWireError(err) || rpc.Failure(err).GetCode() == fault.Closed {
				err = nil
			}
		case line, ok := <-f.asker.lines:
			err = f.asker.typed(ctx, line, ok)
		case <-f.display.tools.overdue():
			f.display.tools.release()
		case next := <-batches:
			if next.err != nil {
				err = f.brokenOff(next.err)
			} else {
				err = f.take(ctx, next.events)
			}
		}
		if err != nil {
			f.Out.EndLine()
			return err
		}
		// With nobody reading stdout the run goes on, and its status is still worth having.
		_ = f.Flush()
	}
	f.Out.EndLine()
	return f.outcome()
}

func (f *follower) take(ctx context.Context, events []*messages.Event) error {
	for _, event := range events {
		if err := f.takeOne(event); err != nil {
			return err
		}
	}
	if f.end != nil {
		return nil
	}
	return f.asker.ask(ctx)
}

func (f *follower) takeOne(event *messages.Event) error {
	call := f.calls.Note(event)
	f.asker.track(event, call)
	f.progress(event)
	if end := event.GetRunEnded(); end != nil {
		f.end = end
	}
	if f.json {
		return f.printJSON(event)
	}
	f.display.show(event, call)
	if endsCalls(event) {
		f.display.tools.cutShort(f.calls.End())
	}
	return nil
}

// endsCalls reports whether nothing more will be heard of the calls that are open.
func endsCalls(event *messages.Event) bool {
	switch payload := event.GetPayload().(type) {
	case *messages.Event_ExecutionStopped, *messages.Event_ExecutionFailed:
		return true
	case *messages.Event_RunEnded:
		return payload.RunEnded.GetStatus() != messages.RunStatus_RUN_STATUS_COMPLETED
	}
	return false
}

func (f *follower) stop(ctx context.Context) error {
	_, err := f.api.Running.Stop(ctx, &messages.StopRequest{Session: f.session, Run: f.run})
	return err
}

// brokenOff explains a stream that ended before the run did.
func (f *follower) brokenOff(err error) error {
	if failure := rpc.Failure(err); failure != nil && failure.GetCode() != fault.Closed {
		return err
	}
	message := fmt.Sprintf("the server closed or died before run %d had ended", f.run)
	if f.api.Remote() {
		message = fmt.Sprintf("the connection broke before run %d had ended, and the run may go on\nsee what is stored with: %s",
			f.run, f.command("history", f.session))
	} else if !f.asker.unattended {
		message += "\nthe next command starts another, and a run that was still queued then goes on; see what is stored with: " +
			f.command("history", f.session)
	}
	return &exitError{status: exitFailed, message: message}
}

func (f *follower) outcome() error {
	cause, status := f.end.GetCause(), f.end.GetStatus()
	if status == messages.RunStatus_RUN_STATUS_COMPLETED {
		return nil
	}
	exit := &exitError{status: exitInterrupted, setting: cause.GetSetting()}
	exit.message = fmt.Sprintf("run %d %s: %s", f.run, enumWord(status, "RUN_STATUS_"), cmp.Or(cause.GetMessage(), "no cause was given"))
	switch {
	case status == messages.RunStatus_RUN_STATUS_FAILED:
		exit.status = exitFailed
	case cause.GetCode() == fault.TimedOut:
		exit.status = exitTimedOut
	case cause.GetCode() == fault.Closed:
		exit.status = exitFailed
	}
	return exit
}
