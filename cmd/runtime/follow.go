package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/client"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// follower shows one run until it ends, or with no run the work between a chat's turns.
type follower struct {
	*app
	session string
	// id replaces the name in calls once it is known, as the session may be renamed. A stop reads it from outside the loop.
	id  atomic.Pointer[string]
	run uint64
	// after is the last event that has been taken.
	after uint64
	// carriesOn and betweenAttempts are the two ways in which a run outlives its server.
	carriesOn, betweenAttempts bool
	// mayOutlive is what goesOn said last, for a stop.
	mayOutlive atomic.Bool

	calls   work.Calls
	display display
	asker   asker
	// doing is what the progress line says, or empty for none.
	doing string
	end   *messages.RunEnded
}

func (a *app) newFollower(session string, run uint64) *follower {
	f := &follower{
		app: a, session: session, run: run,
		display: display{app: a, tools: toolLines{console: a.Console}, whose: map[uint64]string{}}, asker: asker{app: a, session: session},
	}
	f.id.Store(&session)
	return f
}

// follow returns how the run ended. When the context ends, it calls stop and goes on waiting.
func (f *follower) follow(interrupt context.Context, stop func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	defer cancel()
	// The stop is sent from outside the loop, which a full pipe on stdout may be holding up.
	stopped := make(chan error, 1)
	defer context.AfterFunc(interrupt, func() { stopped <- stop(ctx) })()

	defer f.EndProgress()
	defer f.asker.release()
	f.doing = "waiting for the run's turn"
	batches, outlasting := f.receive(ctx), false
	for interrupted := interrupt.Done(); f.end == nil; {
		var err error
		f.mayOutlive.Store(f.goesOn())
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
			switch {
			case next.err == nil:
				f.identify(next.session)
				err = f.take(ctx, next.events)
			case client.Lost(next.err) && f.goesOn() && !outlasting:
				f.notice("[the server closed or died; run %d goes on with the next one]", f.run)
				f.asker.askAgain()
				batches, outlasting = f.receive(client.Outlast(ctx, next.err)), true
			default:
				f.Out.EndLine()
				return f.brokenOff(next.err)
			}
		}
		if errors.As(err, new(*connect.Error)) && client.Lost(err) && f.goesOn() {
			// An answer was lost with the server, and the stream sees to the rest.
			f.asker.askAgain()
		} else if err != nil {
			f.Out.EndLine()
			return err
		}
		// With nobody reading stdout the run goes on, and its status is still worth having.
		_ = f.Flush()
	}
	f.Out.EndLine()
	return runOutcome(f.run, f.end.GetStatus(), f.end.GetCause())
}

func (f *follower) receive(ctx context.Context) <-chan batch {
	return receive(ctx, f.api, &messages.WatchRequest{Session: *f.id.Load(), Run: f.run, After: f.after, AsStored: !f.json})
}

func (f *follower) identify(id string) {
	if id != "" {
		f.id.Store(&id)
		f.asker.id = id
	}
}

// goesOn reports whether the run has not ended, and would not with its server.
func (f *follower) goesOn() bool { return f.end == nil && (f.carriesOn || f.betweenAttempts) }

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
	switch f.after = event.GetSeq(); payload := event.GetPayload().(type) {
	case *messages.Event_UserMessage:
		f.carriesOn = f.carriesOn || carriesOn(payload.UserMessage.GetOptions())
	case *messages.Event_AttemptStarted, *messages.Event_AttemptEnded:
		f.betweenAttempts = event.GetAttemptEnded() != nil
	case *messages.Event_RunEnded:
		f.end = payload.RunEnded
	}
	if f.json {
		if work.Update(event.GetOtherUpdate()).GetNotice().GetSeverity() == "warning" {
			f.showNotice(event) // A script that reads the events may never show it.
		}
		return f.printJSON(event)
	}
	f.display.show(event, call)
	if steps.EndsCalls(event) {
		f.display.tools.cutShort(f.calls.End())
	}
	return nil
}

func (f *follower) stop(ctx context.Context) error {
	api := f.api.Running()
	if f.mayOutlive.Load() { // With no server to take the stop, the next one would go on with the run.
		api = f.api
	}
	_, err := api.Stop(ctx, &messages.StopRequest{Session: *f.id.Load(), Run: f.run})
	return err
}

// brokenOff explains a stream that ended before the run did.
func (f *follower) brokenOff(err error) error {
	if f.goesOn() && client.Lost(err) {
		return &exitError{status: exitFailed, message: fmt.Sprintf(
			"the server was lost before run %d had ended, and no other came\nthe run goes on with the next one; wait for it with: %s",
			f.run, f.shellCommand("wait", f.session, "--run", fmt.Sprint(f.run)))}
	}
	if failure := rpc.Failure(err); failure != nil && failure.GetCode() != fault.Closed {
		return err
	}
	message := fmt.Sprintf("the server closed or died before run %d had ended", f.run)
	if f.api.Remote() {
		message = fmt.Sprintf("the connection broke before run %d had ended, and the run may go on\nsee what is stored with: %s",
			f.run, f.command("history", f.session))
	} else if !f.asker.unattended {
		message += "\na run that was still queued goes on with the next server; see what is stored with: " +
			f.command("history", f.session)
	}
	return &exitError{status: exitFailed, message: message}
}
