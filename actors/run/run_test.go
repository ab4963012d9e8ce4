package run_test

import (
	"context"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/actors/run"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/deps/depstest"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/sched"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig plays the session and the provider to a run whose first attempt waits for a native session.
type rig struct {
	*deps.Deps
	run     *actor.PID
	others  *depstest.Mailbox
	started *state.State
	// disk holds up each attempt's composing until it is closed.
	disk  chan struct{}
	clock *testkit.Clock
}

type slowHost struct {
	deps.Host
	readings chan context.Context
	disk     chan struct{}
}

func (h slowHost) Skills(ctx context.Context, _, _ string, _ mail.Caller) (skills.Source, error) {
	h.readings <- ctx
	<-h.disk
	return skills.Source{}, nil
}

func start(t *testing.T) *rig {
	log := logtest.New()
	log.Start(log.Queue("first"))
	r := &rig{Deps: depstest.New(t), started: log.State().With(&messages.Event{Seq: 4, Attempt: 1, Payload: &messages.Event_AttemptStarted{}}), disk: make(chan struct{}), clock: testkit.NewClock(t)}
	r.Clock = r.clock
	r.Host, r.others = slowHost{disk: r.disk, readings: make(chan context.Context, 2)}, depstest.NewMailbox(t, r.Deps)
	r.run = depstest.Spawn(t, r.Deps, run.Props(r.Deps, r.others.PID, r.started, mail.Caller{}, &messages.UserMessage{Text: "first"}, nil))
	depstest.Next[*mail.Attach](r.others)
	return r
}

// replace answers an attempt with a replacement that is named after it.
func (r *rig) replace(attempt uint32, nativeID string) {
	move := event.List(&messages.TransferRecorded{ToNativeId: nativeID})
	r.Send(r.run, &mail.Attached{Attempt: attempt, Provider: r.others.PID, State: r.started, Move: move})
}

func (r *rig) steer() {
	message := &messages.UserMessage{Text: "second"}
	r.Send(r.run, &mail.Steer{Message: message})
	depstest.Next[*mail.Steer](r.others)
	depstest.Next[*mail.AttemptOver](r.others)
	r.Send(r.run, &mail.Steer{Message: message, Seq: 9})
	depstest.Next[*mail.Attach](r.others)
}

func (r *rig) stop() {
	r.Send(r.run, &mail.Stop{Cause: fault.New(fault.Stopped, "it was stopped")})
	depstest.Next[*mail.AttemptOver](r.others)
}

// requireSilence fails if the run sends anything, once it has had all that it was sent.
func (r *rig) requireSilence() {
	r.Send(r.run, &mail.Ask{FromAgent: mail.FromAgent{Provider: r.others.PID}, Attempt: 99})
	depstest.Next[*mail.Permit](r.others)
}

// finishComposing lets every prompt that is being composed reach the run.
func (r *rig) finishComposing() {
	r.requireSilence()
	close(r.disk)
	r.Executor.(*sched.Goroutines).Wait()
}

func TestAStaleAttemptsReplacementIsNeverWritten(t *testing.T) {
	for name, interleave := range map[string]func(*rig){
		"it is ready after the steer":    func(r *rig) { r.steer(); r.replace(1, "stale") },
		"it is composed after the steer": func(r *rig) { r.replace(1, "stale"); r.steer() },
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			interleave(r)
			r.replace(2, "current")
			r.finishComposing()

			write := depstest.Next[*mail.Deliver](r.others)

			require.EqualValues(t, 2, write.Attempt)
			require.Equal(t, "current", write.Events[0].GetTransferRecorded().GetToNativeId())
			require.Len(t, write.Events[1].GetPromptSent().GetMessages(), 2)
			r.requireSilence()
		})
	}
}

func TestAStoppedAttemptsReplacementIsNeverWritten(t *testing.T) {
	for name, interleave := range map[string]func(*rig){
		"it is ready after the stop":    func(r *rig) { r.stop(); r.replace(1, "stale") },
		"it is composed after the stop": func(r *rig) { r.replace(1, "stale"); r.stop() },
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			interleave(r)
			r.finishComposing()
			r.requireSilence()
		})
	}
}

func TestWhatAStaleAttemptsAgentSaysChangesNothing(t *testing.T) {
	r := start(t)
	r.steer()
	r.replace(2, "current")
	r.finishComposing()
	depstest.Next[*mail.Deliver](r.others)

	r.Send(r.run, &mail.Delivered{Attempt: 1})
	r.requireSilence()
	r.Send(r.run, &mail.Delivered{Attempt: 2})
	depstest.Next[*mail.Prompt](r.others)

	r.Send(r.run, &mail.Updates{Attempt: 1, Events: []*messages.Event{{}}})
	r.Send(r.run, &mail.TurnEnded{Attempt: 1})
	r.Send(r.run, &mail.Detached{Attempt: 1, Cause: fault.New(fault.AgentExited, "it died")})
	r.requireSilence()
}

func TestAStaleAttemptsDelegationIsNoWorkOnTheNextPrompt(t *testing.T) {
	r := start(t)
	r.steer()
	r.replace(2, "current")
	r.finishComposing()
	depstest.Next[*mail.Deliver](r.others)
	r.Send(r.run, &mail.Delivered{Attempt: 2})
	depstest.Next[*mail.Prompt](r.others)

	r.Send(r.run, &mail.Delegating{Call: &mail.Call{Request: mail.Delegate{Run: r.started.GetRun().GetId(), Attempt: 1}}})

	require.False(t, depstest.Next[*mail.Delegating](r.others).InTurn)
}

func TestSilenceCountsAgainFromTheAnswerToAPermission(t *testing.T) {
	r := start(t)
	r.replace(1, "current")
	r.finishComposing()
	depstest.Next[*mail.Deliver](r.others)
	r.Send(r.run, &mail.Delivered{Attempt: 1})
	depstest.Next[*mail.Prompt](r.others)
	stall := func() *messages.RunStalled {
		r.clock.WaitTimer(r.Limits.StallAfter)
		r.clock.Advance(r.Limits.StallAfter)
		return depstest.Next[*mail.Updates](r.others).Events[0].GetRunStalled()
	}
	stall() // The session drops this one, as a request is open.

	r.Send(r.run, &mail.Permitted{})

	require.Equal(t, r.Limits.StallAfter, stall().GetSilence().AsDuration())
}

func TestAStopEndsTheSlowWorkOfAStage(t *testing.T) {
	r := start(t)
	r.replace(1, "current")
	reading := <-r.Host.(slowHost).readings
	require.NoError(t, reading.Err())

	r.stop()

	require.ErrorIs(t, reading.Err(), context.Canceled)
	r.finishComposing()
}
