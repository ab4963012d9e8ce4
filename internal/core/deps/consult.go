package deps

import (
	"context"
	"fmt"
	"sync"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// Consult calls one of the host's hooks outside the mailbox, and posts one result: the hook's, or if it
// panics or outlasts its time limit, that of failed. The function that it returns ends the hook's context.
func (d *Deps) Consult(to *actor.PID, hook func(context.Context) mail.Message, failed func(error) mail.Message) context.CancelFunc {
	ctx, cancel := context.WithCancel(d.Context)
	var once sync.Once
	post := func(result mail.Message) {
		once.Do(func() { d.Send(to, result) })
		cancel()
	}
	limit := d.Limits.HookTimeout
	stop := d.Clock.AfterFunc(limit, func() { post(failed(fmt.Errorf("it did not return within %v", limit))) })
	d.Executor.Go(func() {
		if err := d.Try(func() error { post(hook(ctx)); return nil }); err != nil {
			post(failed(err))
		}
		stop()
	})
	return func() {
		stop()
		cancel()
	}
}
