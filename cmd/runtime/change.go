package main

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

// changed is the response of a verb that changes a session.
type changed interface{ GetSession() *messages.SessionInfo }

// change makes a call that may need the session's agent. It shows any wait for a slot, the result, and the notices that the call has added.
func (a *app) change(ctx context.Context, name, doing, done string, call func() (changed, error)) error {
	end := a.Progress(doing)
	// If this fails, the call meets the same error, and reports it.
	if before, err := a.api.GetSession(ctx, &messages.GetSessionRequest{Session: name}); err == nil {
		id, after := before.GetSession().GetId(), before.GetSession().GetLastSeq()
		defer a.showNotices(ctx, id, after)
		end = a.followWaits(ctx, id, after, doing)
	}
	response, err := call()
	if end(); err != nil {
		return err
	}
	return a.doneWith(done, response.GetSession())
}

// followWaits has the console until end returns.
func (a *app) followWaits(ctx context.Context, session string, after uint64, doing string) (end func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for events := range watch(ctx, a.api.Running(), &messages.WatchRequest{Session: session, After: after, Follow: true, AsStored: true}) {
			for _, event := range events {
				if a.showWaitForSlot(event) {
					_ = a.Flush()
					a.Progress(doing)
				}
			}
		}
	}()
	return func() {
		cancel()
		<-done
		a.EndProgress()
	}
}
