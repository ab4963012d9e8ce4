package supervision_test

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/deps/depstest"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig runs a supervisor whose sessions hand their calls to the test.
type rig struct {
	*deps.Deps
	sessions, admission *depstest.Mailbox
}

// woken is the test's word that a session's actor has started.
type woken struct {
	mail.Private
	mail.Wake
}

func start(t *testing.T) *rig {
	d := depstest.New(t)
	r := &rig{Deps: d, sessions: depstest.NewMailbox(t, d), admission: depstest.NewMailbox(t, d)}
	d.Admission, d.Writer = r.admission.PID, r.admission.PID
	d.Supervisor = depstest.Spawn(t, d, supervision.Props(d, func(_ *deps.Deps, wake mail.Wake) *actor.Props {
		d.Send(r.sessions.PID, &woken{Wake: wake})
		return actor.PropsFromFunc(func(ctx actor.Context) {
			if call, ok := ctx.Message().(*mail.Call); ok {
				d.Send(r.sessions.PID, call)
			}
		})
	}))
	return r
}

// call wakes a session, and returns once its actor has the call.
func (r *rig) call(call *mail.Call) chan *mail.Answer {
	answers := make(chan *mail.Answer, 1)
	call.Answers = answers
	r.Send(r.Supervisor, call)
	depstest.Next[*woken](r.sessions)
	depstest.Next[*mail.Call](r.sessions)
	return answers
}

func (r *rig) busy() bool {
	answer := make(chan bool, 1)
	r.Send(r.Supervisor, &mail.IsBusy{Answer: answer})
	return <-answer
}

func TestASessionIsYieldedOnlyOnceItsAgentIsGone(t *testing.T) {
	r, yielded := start(t), make(chan string, 1)
	r.Yielded = func(session string) { yielded <- session }
	answers := r.call(&mail.Call{Session: "s", Yield: true})

	r.Send(r.Supervisor, &mail.Leave{Session: "s", Final: true})
	require.Equal(t, fault.Closed, (<-answers).Failure.GetCode())
	depstest.Next[*mail.AwaitAgent](r.admission)
	require.False(t, r.busy())
	require.Empty(t, yielded)
	r.Send(r.Supervisor, &mail.AgentGone{Session: "s"})

	require.Equal(t, "s", <-yielded)
}

func TestAShutdownDoesNotCutShortACallThatCrossedAnUnload(t *testing.T) {
	r, call, closed := start(t), &mail.Call{Session: "s"}, mail.NewSignal()
	answers := r.call(call)

	r.Send(r.Supervisor, &mail.Close{Done: closed})
	r.Send(r.Supervisor, &mail.Leave{Session: "s"})
	require.True(t, r.busy())
	r.Send(r.Supervisor, &mail.Answer{Call: call})
	r.Send(r.Supervisor, &mail.Leave{Session: "s", Final: true})

	require.Nil(t, (<-answers).Failure)
	<-closed
}

func TestAPanicInTheSupervisorAnswersItsCallersOnceTheirSessionsAreRebuilt(t *testing.T) {
	r := start(t)
	answers := r.call(&mail.Call{Session: "s"})
	caller := mail.CallerOf(&messages.PromptRequest{Env: []string{"A=1"}})
	r.Send(r.Supervisor, &mail.Remember{Session: "s", Caller: caller})

	r.Send(r.Supervisor, &mail.Answer{}) // An answer to no call makes it panic.
	depstest.Next[*mail.AwaitAgent](r.admission)
	r.Send(r.Supervisor, &mail.AgentGone{Session: "s"})
	wake := depstest.Next[*woken](r.sessions)
	require.Empty(t, answers)
	r.Send(r.Supervisor, &mail.Woke{Session: "s"})

	require.Equal(t, fault.Internal, (<-answers).Failure.GetCode())
	require.Equal(t, fault.Internal, wake.Failed.GetCause().GetCode())
	require.Equal(t, caller, wake.Caller)
	r.Send(r.Supervisor, &mail.Leave{Session: "s"})
	require.False(t, r.busy())
}

func TestAPanicThatWouldComeAgainAnswersTheCallerAtOnce(t *testing.T) {
	d, answers := depstest.New(t), make(chan *mail.Answer, 1)
	d.Admission, d.Writer = depstest.NewMailbox(t, d).PID, depstest.NewMailbox(t, d).PID
	d.Supervisor = depstest.Spawn(t, d, supervision.Props(d, func(*deps.Deps, mail.Wake) *actor.Props { panic("boom") }))

	d.Send(d.Supervisor, &mail.Call{Session: "s", Answers: answers})

	require.ErrorContains(t, (<-answers).Failure, "boom")
}
