package supervision_test

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/deps/depstest"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestASessionIsYieldedOnlyOnceItsAgentIsGone(t *testing.T) {
	w := depstest.New(t)
	test := depstest.NewMailbox(t, w)
	w.Yielded = func(session string) { w.Send(test.PID, &mail.Leave{Session: session}) }
	// The session leaves, and its call is refused, while its agent is still starting.
	w.Supervisor = depstest.Spawn(t, w, supervision.Props(w, func(*deps.Deps, mail.Wake) *actor.Props {
		return actor.PropsFromFunc(func(ctx actor.Context) {
			if _, ok := ctx.Message().(*mail.Call); ok {
				w.Send(w.Supervisor, &mail.Admit{Session: "s", Provider: test.PID})
				w.Send(w.Supervisor, &mail.Leave{Session: "s", Final: true})
			}
		})
	}))
	w.Send(w.Supervisor, &mail.Call{Session: "s", Yield: true, Reply: func(any, *messages.Failure) { w.Send(test.PID, &mail.Answer{}) }})
	depstest.Next[*mail.Admitted](test)
	depstest.Next[*mail.Answer](test)
	w.Send(w.Supervisor, &mail.IsBusy{Reply: func(bool) { w.Send(test.PID, &mail.Answer{}) }})
	depstest.Next[*mail.Answer](test)

	w.Send(w.Supervisor, &mail.Released{Session: "s", Provider: test.PID})

	require.Equal(t, "s", depstest.Next[*mail.Leave](test).Session)
}

func TestAShutdownDoesNotCutShortACallThatCrossedAnUnload(t *testing.T) {
	w := depstest.New(t)
	test := depstest.NewMailbox(t, w)
	w.Supervisor = w.System.Root.Spawn(supervision.Props(w, func(*deps.Deps, mail.Wake) *actor.Props {
		return actor.PropsFromFunc(func(ctx actor.Context) {
			if call, ok := ctx.Message().(*mail.Call); ok {
				w.Send(test.PID, call)
			}
		})
	}))
	w.Send(w.Supervisor, &mail.Call{Session: "s", Reply: func(_ any, failure *messages.Failure) { w.Send(test.PID, &mail.Answer{Failure: failure}) }})
	call := depstest.Next[*mail.Call](test)

	w.Send(w.Supervisor, &mail.Close{Done: func() { w.Send(test.PID, &mail.Close{}) }})
	w.Send(w.Supervisor, &mail.Leave{Session: "s"})
	w.Send(w.Supervisor, &mail.IsBusy{Reply: func(busy bool) { w.Send(test.PID, &mail.Activity{Busy: busy}) }})
	require.True(t, depstest.Next[*mail.Activity](test).Busy)
	w.Send(w.Supervisor, &mail.Answer{Call: call})
	w.Send(w.Supervisor, &mail.Leave{Session: "s", Final: true})

	require.Nil(t, depstest.Next[*mail.Answer](test).Failure)
	depstest.Next[*mail.Close](test)
}
