package session_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/actors/admission"
	"github.com/agentruntime/agentruntime/actors/session"
	"github.com/agentruntime/agentruntime/actors/writer"
	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/deps/depstest"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
	"github.com/agentruntime/agentruntime/supervision"
)

// refusingAgent is a host whose one agent opens a session, and refuses every setting.
type refusingAgent struct {
	deps.Host
	driver.Conn
	host   driver.Host
	closed atomic.Bool
}

func (a *refusingAgent) Start(_ context.Context, _ deps.Start, host driver.Host) (driver.Conn, error) {
	a.host = host
	return a, nil
}

func (a *refusingAgent) NewSession(context.Context) (string, error) {
	a.host.Report("n", driver.Update{Catalog: &messages.Catalog{Mode: &messages.Option{Current: "ask", Values: []string{"ask", "plan"}}}})
	return "n", nil
}

func (*refusingAgent) Set(context.Context, string, driver.Setting) error {
	return errors.New("not that one")
}

func (*refusingAgent) EndStrays(context.Context, string) error { return nil }

func (a *refusingAgent) Close(context.Context) error {
	a.closed.Store(true)
	return nil
}

func TestNothingIsFailedOrAnsweredUntilTheSupervisorGivesItsVerdict(t *testing.T) {
	d, agent := depstest.New(t), &refusingAgent{}
	db, err := sqlite.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	supervisor := depstest.NewMailbox(t, d)
	d.Store, d.Host, d.Supervisor = db, agent, supervisor.PID
	d.Writer, d.Admission = depstest.Spawn(t, d, writer.Props(d)), depstest.Spawn(t, d, admission.Props(d))
	execution := func() *messages.Execution {
		info, err := db.Find(t.Context(), "s")
		require.NoError(t, err)
		return info.GetExecution()
	}
	log := event.List(
		&messages.SessionCreated{Id: "s", Name: "s", Agent: "a", Snapshot: settings.Snapshot{}.Choose(&messages.Settings{Mode: "plan"}).Proto()},
		&messages.SessionForked{},
	)
	for i, e := range log {
		e.Seq, e.Time = uint64(i+1), timestamppb.Now()
	}
	require.NoError(t, db.Append(t.Context(), []store.Batch{{Session: "s", Epoch: 1, Events: log, Info: &messages.SessionInfo{Name: "s"}}})[0])
	s := depstest.Spawn(t, d, session.Props(d, mail.Wake{Session: "s"}))
	depstest.Next[*mail.Woke](supervisor)

	reset, look := &mail.Call{Request: &messages.ResetRequest{}}, &mail.Call{Request: &messages.GetSessionRequest{}}
	d.Send(s, reset)
	depstest.Next[*mail.Activity](supervisor)
	report := depstest.Next[*mail.Failed](supervisor)
	require.Equal(t, fault.SettingRefused, report.Cause.GetCode())

	d.Send(s, look)
	require.Same(t, look, depstest.Next[*mail.Answer](supervisor).Call, "the reset is not answered")
	require.Equal(t, messages.ExecutionStatus_EXECUTION_STATUS_RESTORING, execution().GetStatus())
	require.False(t, agent.closed.Load())

	verdict := supervision.Judge(report.Cause, report.Situation)
	verdict.Failed.Cause = fault.New(fault.SettingRefused, "as the supervisor puts it")
	d.Send(report.From, verdict)

	depstest.Next[*mail.Activity](supervisor)
	answer := depstest.Next[*mail.Answer](supervisor)
	require.Same(t, reset, answer.Call)
	require.Equal(t, fault.SettingRefused, answer.Failure.GetCode())
	require.Equal(t, messages.ExecutionStatus_EXECUTION_STATUS_FAILED, execution().GetStatus())
	require.Equal(t, "as the supervisor puts it", execution().GetCause().GetMessage())
	require.True(t, agent.closed.Load())
}
