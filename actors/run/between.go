package run

import (
	"cmp"
	"context"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Between two attempts a run takes one move at a time. It has the session store each, and decides on
// the next from the state that comes back.

// pause is what a run knows between two attempts.
type pause struct {
	state *state.State
	// saved says that a checkpoint has been taken since the last turn, or need not be.
	saved bool
	// passed says that the check has, and stopReason is how the last turn ended.
	passed     bool
	stopReason string
	// failed is the check that ends the run.
	failed *messages.CheckEnded
	// tasks numbers the slow work, since a steer can drop one and begin another.
	tasks int
}

// worked is the result of the slow work of a move.
type worked struct {
	mail.Private
	task    int
	notes   []*messages.UserMessage
	checked *messages.CheckEnded
	result  *string
	// misfit says why the final message is no result.
	misfit  error
	failure *messages.Failure
}

// quotaDue is the message of the timer that ends a wait.
type quotaDue struct{}

func (r *run) step(step *mail.Step) {
	r.endStage()
	r.gate.stage = stepping
	r.tell(step)
}

func (r *run) stepped(now *state.State) {
	if r.gate.stage != stepping {
		return
	}
	p, run := &r.pause, now.GetRun()
	switch p.state = now; {
	case run.GetOpen():
		r.gate, r.unsent, p.passed, p.saved = gate{attempt: run.GetAttempt()}, nil, false, false
		r.missing++
		r.gather(now, nil)
	case r.missing > 0:
		// A steer is being stored, and it ends this wait.
		r.gate.stage = waiting
	case r.course.wait != nil && run.GetDeaths() < mostDeaths:
		r.step(&mail.Step{Wait: r.course.waitFor(run.GetWaits(), r.deps.Clock.Now())})
	default:
		r.move()
	}
}

func (r *run) move() {
	d, now, caller := r.deps, r.pause.state, r.caller
	move, cause := next(now, r.pause.passed, d.Clock.Now())
	if !r.pause.saved && now.KeepsFiles() && move != fail && move < readResult {
		// The work so far is stored, and a folder that is on another machine is made again.
		r.gate.stage = saving
		r.tell(&mail.Checkpoint{})
		return
	}
	switch move {
	case fail:
		r.conclude(&messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_FAILED, Cause: cause})
	case sleep:
		r.gate.stage = waiting
		r.timer.Set(d, r.self, now.GetRun().GetWaiting().GetUntil().AsTime().Sub(d.Clock.Now()), quotaDue{})
	case writeNotes:
		r.review(func(ctx context.Context) *worked { return notes(ctx, d, now) })
	case tryAgain:
		r.goOn(&mail.Step{})
	case awaitChildren:
		if r.gate.stage = waiting; now.GetRun().GetWaiting() == nil {
			r.step(&mail.Step{Wait: &messages.RunWaiting{}})
		}
	case check:
		r.review(func(ctx context.Context) *worked {
			ended, err := d.Checker.Check(ctx, now, caller)
			if err != nil {
				return &worked{failure: fault.New(fault.CheckFailed, "the check could not be run: %v", err)}
			}
			event.MendText(ended)
			return &worked{checked: ended}
		})
	case readResult:
		r.review(func(ctx context.Context) *worked { return result(ctx, d, now) })
	case complete:
		r.conclude(&messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_COMPLETED})
	}
}

func (r *run) review(task func(context.Context) *worked) {
	r.gate.stage = reviewing
	r.pause.tasks++
	number := r.pause.tasks
	r.work(func(ctx context.Context) mail.Message {
		done := task(ctx)
		done.task = number
		return done
	})
}

func (r *run) reviewed(done *worked) {
	if r.gate.stage != reviewing || done.task != r.pause.tasks {
		return
	}
	run, step := r.pause.state.GetRun(), &mail.Step{Notes: done.notes, Checked: done.checked}
	turns, cause := cmp.Or(run.GetOptions().GetMaxTurns(), defaultMaxTurns), done.failure
	switch {
	case cause != nil:
	case done.result != nil:
		r.conclude(&messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_COMPLETED, Result: *done.result})
		return
	case done.misfit != nil && run.GetMisfits() >= mostMisfits:
		cause = fault.New(fault.Schema, "the final message does not fit the schema, though the agent was told why %d times: %v", mostMisfits, done.misfit)
	case done.misfit != nil:
		step.Notes = append(step.Notes, misfitNote(done.misfit, run.GetOptions().GetSchema()))
	case done.checked.GetPassed():
		r.pause.passed = true
	case done.checked != nil && run.GetFailedChecks()+1 >= turns:
		cause = fault.New(fault.CheckFailed, "the check %q still fails after turn %d, which was the last; try again with more turns (--max-turns) or another message", done.checked.GetCheck(), turns)
	case done.checked != nil:
		step.Notes = append(step.Notes, checkNote(done.checked))
	}
	switch {
	case cause != nil:
		r.pause.failed = done.checked
		r.conclude(&messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_FAILED, Cause: cause})
	case len(step.Notes) > 0 && r.pause.state.OverBudget() == nil:
		r.goOn(step)
	default:
		r.step(step)
	}
}

// goOn starts the next attempt, in one commit with the step.
func (r *run) goOn(step *mail.Step) {
	step.Attempt, r.course.rested = r.gate.attempt+1, r.pause.state.GetRun().GetWaiting().GetUntil() != nil
	r.step(step)
}

// conclude ends a run that has no attempt open.
func (r *run) conclude(ended *messages.RunEnded) {
	r.endStage()
	ended.Tokens = r.pause.state.GetRun().GetTokens()
	if ended.GetCause() == nil {
		ended.StopReason = cmp.Or(r.pause.stopReason, "end_turn")
	}
	r.finish(&mail.AttemptOver{Attempt: r.gate.attempt, Checked: r.pause.failed, Run: ended})
}
