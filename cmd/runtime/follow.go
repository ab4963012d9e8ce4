package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// watch gives the batches of a Watch call.
func (a *app) watch(ctx context.Context, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	return func(yield func([]*messages.Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := a.api.Watch(ctx, request)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() {
			cancel() // or closing may wait for the rest of the stream
			_ = stream.Close()
		}()
		for stream.Receive() {
			if !yield(stream.Msg().GetEvents(), nil) {
				return
			}
		}
		if err := stream.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// follower shows one run until it ends.
type follower struct {
	*app
	session string
	run     uint64
	// unattended denies the requests that there is no terminal to ask about.
	unattended bool

	permissions
	// lastCause is why the latest attempt ended.
	lastCause *messages.Failure
	// doing is what the progress line says, or empty for none.
	doing string
	end   *messages.RunEnded
}

type batch struct {
	events []*messages.Event
	err    error
}

// follow returns how the run ended. When the context ends, it calls stop and goes on waiting.
func (f *follower) follow(interrupt context.Context, stop func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupt))
	defer cancel()
	// The stop is sent from outside the loop, which a full pipe on stdout may be holding up.
	stopped := make(chan error, 1)
	defer context.AfterFunc(interrupt, func() { stopped <- stop(ctx) })()

	defer f.EndProgress()
	defer f.release()
	f.doing = "waiting for the run's turn"
	batches := make(chan batch)
	go f.receive(ctx, batches)
	for interrupted := interrupt.Done(); f.end == nil; {
		var err error
		if f.question == nil && f.doing != "" {
			f.Progress(f.doing)
		} else {
			f.EndProgress()
		}
		select {
		case <-interrupted:
			interrupted = nil
			f.release()
			f.notice("stopping run %d; press Ctrl-C again to leave without waiting", f.run)
		case err = <-stopped:
			// Without an answer, the server has gone, and the stream is about to say so.
			if !connect.IsWireError(err) || rpc.Failure(err).GetCode() == fault.Closed {
				err = nil
			}
		case line, ok := <-f.answers:
			err = f.typed(ctx, line, ok)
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

func (f *follower) receive(ctx context.Context, batches chan<- batch) {
	pass := func(next batch) bool {
		select {
		case batches <- next:
			return true
		case <-ctx.Done():
			return false
		}
	}
	for events, err := range f.watch(ctx, &messages.WatchRequest{Session: f.session, Run: f.run}) {
		if !pass(batch{events, err}) {
			return
		}
	}
	pass(batch{err: errors.New("its events ended early")})
}

func (f *follower) take(ctx context.Context, events []*messages.Event) error {
	for _, event := range events {
		f.track(event)
		f.progress(event)
		if end := event.GetRunEnded(); end != nil {
			f.end = end
		}
		if !f.json {
			f.show(event)
		} else if err := f.printJSON(event); err != nil {
			return err
		}
	}
	if f.end != nil {
		return nil
	}
	return f.ask(ctx)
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
	} else if !f.unattended {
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
