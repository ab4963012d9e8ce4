// Package depstest runs one actor by itself, with mailboxes in place of the others.
package depstest

import (
	"log/slog"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/sched"
)

// patience only guards against a hung test.
const patience = 30 * time.Second

// New returns dependencies with no actors, no store and no host.
func New(t *testing.T) *deps.Deps {
	quiet, executor := slog.New(slog.DiscardHandler), &sched.Goroutines{}
	t.Cleanup(executor.Wait)
	return &deps.Deps{
		Context: t.Context(), System: deps.NewSystem(), Budget: credit.NewBudget(limits.Limits{}.OrDefault().OutputBytes),
		Feed: &feed.Hub{}, Executor: executor, Clock: sched.RealClock{}, Limits: limits.Limits{}.OrDefault(), Logger: quiet,
	}
}

// Spawn starts an actor, which the end of the test stops.
func Spawn(t *testing.T, w *deps.Deps, props *actor.Props) *actor.PID {
	pid := w.System.Root.Spawn(props)
	t.Cleanup(func() { require.NoError(t, w.System.Root.StopFuture(pid).Wait()) })
	return pid
}

// Mailbox is an address whose messages the test reads.
type Mailbox struct {
	PID *actor.PID

	t        *testing.T
	messages chan mail.Message
}

// NewMailbox returns an empty mailbox.
func NewMailbox(t *testing.T, w *deps.Deps) *Mailbox {
	m := &Mailbox{t: t, messages: make(chan mail.Message, 1000)}
	m.PID = Spawn(t, w, actor.PropsFromFunc(func(ctx actor.Context) {
		if message, ok := ctx.Message().(mail.Message); ok {
			m.messages <- message
		}
	}))
	return m
}

// Next waits for the next message, and fails the test if it is of another type.
func Next[M mail.Message](m *Mailbox) (wanted M) {
	m.t.Helper()
	select {
	case message := <-m.messages:
		require.IsType(m.t, wanted, message)
		wanted, _ = message.(M)
	case <-time.After(patience):
		m.t.Fatalf("waited %v for a %T", patience, wanted)
	}
	return wanted
}
