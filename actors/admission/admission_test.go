package admission_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/actors/admission"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/deps/depstest"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig has room for one agent, which the session "a" has taken. Its mailbox stands for all other actors.
type rig struct {
	*deps.Deps
	others *depstest.Mailbox
}

func start(t *testing.T) *rig {
	d := depstest.New(t)
	r := &rig{d, depstest.NewMailbox(t, d)}
	d.Limits.Processes, d.Supervisor = 1, r.others.PID
	d.Admission = depstest.Spawn(t, d, admission.Props(d))
	r.Send(d.Admission, &mail.Admit{Session: "a", Owner: r.others.PID, Provider: r.others.PID})
	depstest.Next[*mail.Admitted](r.others)
	return r
}

func (r *rig) apply(t *testing.T, session string) *depstest.Mailbox {
	provider := depstest.NewMailbox(t, r.Deps)
	r.Send(r.Admission, &mail.Admit{Session: session, Owner: r.others.PID, Provider: provider.PID})
	depstest.Next[*mail.Waiting](provider)
	return provider
}

func TestAnAgentIsParkedForAnotherOnlyOnceItIsIdle(t *testing.T) {
	r := start(t)
	waiting := r.apply(t, "b")

	r.Send(r.Admission, &mail.AwaitAgent{Session: "nobody"})
	depstest.Next[*mail.AgentGone](r.others)
	r.Send(r.Admission, &mail.Activity{Session: "a"})
	depstest.Next[*mail.Evict](r.others)
	r.Send(r.Admission, &mail.Released{Session: "a", Provider: r.others.PID})

	depstest.Next[*mail.Admitted](waiting)
}

func TestTheSupervisorAndAShutdownWaitForTheAgentsEnd(t *testing.T) {
	r, closed := start(t), mail.NewSignal()
	r.Send(r.Admission, &mail.AwaitAgent{Session: "a"})
	r.Send(r.Admission, &mail.Close{Done: closed})
	r.Send(r.Admission, &mail.AwaitAgent{Session: "nobody"})
	require.Equal(t, "nobody", depstest.Next[*mail.AgentGone](r.others).Session)
	require.Empty(t, closed)

	r.Send(r.Admission, &mail.Released{Session: "a", Provider: r.others.PID})

	require.Equal(t, "a", depstest.Next[*mail.AgentGone](r.others).Session)
	<-closed
}

func TestAPanicRefusesThoseWhoWaitAndKeepsTheCap(t *testing.T) {
	r := start(t)
	waiting := r.apply(t, "b")

	r.Send(r.Admission, (*mail.Settled)(nil))

	require.Equal(t, fault.Internal, depstest.Next[*mail.Refused](waiting).Cause.GetCode())
	later := r.apply(t, "c")
	r.Send(r.Admission, &mail.Released{Session: "a", Provider: r.others.PID})
	depstest.Next[*mail.Admitted](later)
}
