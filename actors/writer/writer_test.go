package writer_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/actors/writer"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/deps/depstest"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/sched"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// commit is an append that waits for the test's answer.
type commit struct {
	mail.Private
	sessions []string
	answer   chan []error
}

type rig struct {
	store.Store
	deps                         *deps.Deps
	commits, sessions, admission *depstest.Mailbox
}

func start(t *testing.T) *rig {
	w := depstest.New(t)
	r := &rig{deps: w, commits: depstest.NewMailbox(t, w), sessions: depstest.NewMailbox(t, w)}
	r.admission = depstest.NewMailbox(t, w)
	w.Store, w.Admission = r, r.admission.PID
	w.Writer = depstest.Spawn(t, w, writer.Props(w))
	return r
}

func (r *rig) Append(_ context.Context, batches []store.Batch) []error {
	c := &commit{answer: make(chan []error)}
	for _, b := range batches {
		c.sessions = append(c.sessions, b.Session)
	}
	r.deps.Send(r.commits.PID, c)
	return <-c.answer
}

func (r *rig) send(size int, sessions ...string) {
	for _, session := range sessions {
		r.deps.Send(r.deps.Writer, &mail.Append{From: r.sessions.PID, Batch: store.Batch{Session: session}, Size: size})
	}
}

// finish answers the next commit, and returns whose it was.
func (r *rig) finish(errs ...error) []string {
	c := depstest.Next[*commit](r.commits)
	c.answer <- append(errs, make([]error, len(c.sessions)-len(errs))...)
	return c.sessions
}

func (r *rig) result() error { return depstest.Next[*mail.Appended](r.sessions).Err }

func TestWhatArrivesDuringACommitSharesTheNext(t *testing.T) {
	r := start(t)
	r.send(1, "a", "b", "c", "d")

	require.Equal(t, []string{"a"}, r.finish())
	require.Equal(t, []string{"b", "c", "d"}, r.finish())
}

func TestTheBatchOfAnActorThatDiedIsNotWrittenLater(t *testing.T) {
	r := start(t)
	dying := depstest.NewMailbox(t, r.deps)
	r.deps.Send(r.deps.Writer, &mail.Append{From: dying.PID, Batch: store.Batch{Session: "a"}})
	inFlight := depstest.Next[*commit](r.commits)
	r.deps.Send(r.deps.Writer, &mail.Append{From: dying.PID, Batch: store.Batch{Session: "b"}})
	require.NoError(t, r.deps.System.Root.StopFuture(dying.PID).Wait())
	r.send(1, "c")

	inFlight.answer <- []error{nil}

	require.Equal(t, []string{"c"}, r.finish())
}

func TestASuccessorWaitsForTheCommitThatCreatesItsLog(t *testing.T) {
	r := start(t)
	r.deps.Send(r.deps.Writer, &mail.Append{From: r.sessions.PID, Batch: store.Batch{Session: "new", Events: []*messages.Event{{Seq: 1}}}})
	inFlight := depstest.Next[*commit](r.commits)

	r.deps.Send(r.deps.Writer, &mail.AwaitAgent{Session: "new"})
	r.deps.Send(r.deps.Writer, &mail.AwaitAgent{Session: "other"})

	require.Equal(t, "other", depstest.Next[*mail.AwaitAgent](r.admission).Session)
	inFlight.answer <- []error{nil}
	require.Equal(t, "new", depstest.Next[*mail.AwaitAgent](r.admission).Session)
}

func TestAQuietSessionDoesNotQueueBehindFloods(t *testing.T) {
	r := start(t)
	r.send(8<<20, "flood 1", "flood 2", "flood 3")
	r.send(1, "quiet")

	for _, want := range []string{"flood 1", "quiet", "flood 2", "flood 3"} {
		require.Equal(t, []string{want}, r.finish())
	}
}

func TestOnlyAFailureThatMayPassIsTriedAgain(t *testing.T) {
	r := start(t)
	r.send(1, "first", "fenced", "unlucky", "fine")
	r.finish()
	require.NoError(t, r.result())

	r.finish(store.ErrFenced, errors.New("the disk is busy"))

	require.ErrorIs(t, r.result(), store.ErrFenced)
	require.NoError(t, r.result())
	require.Equal(t, []string{"unlucky"}, r.finish())
	require.NoError(t, r.result())
}

func TestAStoreThatGivesTooFewResultsHasNotCommitted(t *testing.T) {
	r := start(t)
	r.send(1, "a")

	depstest.Next[*commit](r.commits).answer <- nil

	require.Equal(t, []string{"a"}, r.finish())
}

type brokenClock struct{ sched.RealClock }

func (brokenClock) Now() time.Time { panic("boom") }

func TestAPanicInTheWriterAnswersEveryBatchOnce(t *testing.T) {
	r := start(t)
	r.deps.Clock = brokenClock{}
	r.send(1, "first", "fine", "unlucky", "behind")
	r.finish()
	require.NoError(t, r.result())

	r.finish(nil, errors.New("the disk is busy"))

	require.NoError(t, r.result())
	require.ErrorContains(t, r.result(), "boom")
	require.ErrorContains(t, r.result(), "boom")
	r.send(1, "later")
	require.Equal(t, []string{"later"}, r.finish())
	require.NoError(t, r.result())
}
