// Package workspace is the actor of one session's files. It does one thing to them at a time,
// outside its mailbox, and decides nothing. It is part of the runtime's inside, and its API may
// change: hosts use package agentruntime.
package workspace

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// Props returns the props of the workspace of its parent session.
func Props(d *deps.Deps) *actor.Props {
	return d.Props(func() actor.Actor { return &workspace{deps: d} })
}

type workspace struct {
	deps          *deps.Deps
	self, session *actor.PID
	// cancel ends the task in progress, if there is one. Then it is free's turn.
	cancel context.CancelFunc
	free   *mail.Free
}

func (w *workspace) Receive(ctx actor.Context) {
	d := w.deps
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		w.self, w.session = ctx.Self(), ctx.Parent()
	case *mail.Sync:
		session := w.session
		w.start(func(ctx context.Context) mail.Message {
			return synchronise(ctx, d.Disk, msg, func(text string) { d.Send(session, &mail.Progress{Text: text}) })
		})
	case *mail.Free:
		w.free = msg
		w.interrupt()
	case *mail.Cancel, *actor.Stopping:
		w.interrupt()
	case *mail.Synced, *mail.Freed:
		w.interrupt()
		w.cancel = nil
		d.Send(w.session, msg.(mail.Message))
	}
	if free := w.free; free != nil && w.cancel == nil {
		w.free = nil
		w.start(func(ctx context.Context) mail.Message {
			response, err := d.Disk.Free(ctx, free.State)
			return &mail.Freed{Response: response, Failure: fault.From(err, fault.Workspace)}
		})
	}
}

func (w *workspace) start(task func(context.Context) mail.Message) {
	ctx, cancel := context.WithCancel(w.deps.Context)
	w.cancel = cancel
	w.deps.Go(w.self, func() mail.Message { return task(ctx) })
}

func (w *workspace) interrupt() {
	if w.cancel != nil {
		w.cancel()
	}
}
