package run

import (
	"time"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// outcome is how an attempt ended.
type outcome struct {
	// failure, if there is one, came at this stage.
	failure *messages.Failure
	stage   mail.Stage
	turn    driver.Turn
	// unsent says that the agent never got the prompt, and interrupted that a stop or a steer asked for the end.
	unsent, interrupted bool
	// cleared says that the attempt stored a reset, in place of a prompt.
	cleared bool
}

func outcomeOf(turn *mail.TurnEnded, interrupted bool) outcome {
	o := outcome{failure: turn.Failure, stage: mail.Prompting, turn: turn.Turn, unsent: turn.Unsent, interrupted: interrupted}
	if turn.Unsent {
		o.stage = mail.Sending
	}
	return o
}

// finished reports whether the agent brought its turn to an end by itself.
func (o outcome) finished() bool {
	return o.failure == nil && o.stage >= mail.Sending && o.turn.StopReason != "cancelled"
}

// detached means that the prompt was never sent: a provider that took one ends the turn before it exits.
func (a *attempt) detached(cause *messages.Failure) outcome {
	o := outcome{failure: cause, stage: mail.Sending, unsent: true}
	if a.attached == nil {
		o.stage = mail.Preparing
	}
	return o
}

func (a *attempt) killed(limit time.Duration) outcome {
	cause := fault.New(fault.AgentExited, "%s did not stop within %v, and was killed", a.attached.State.GetAgent(), limit)
	return outcome{failure: cause, stage: mail.Stopping, interrupted: true}
}

// after closes the current attempt, has the session store its end, and goes round again if the run goes on.
func (r *run) after(o outcome) {
	r.endStage()
	o.interrupted = o.interrupted || r.gate.stage == cancelling
	over, again := r.course.decide(&r.attempt, o)
	over.Attempt = r.gate.attempt
	r.worked, r.attempt = r.worked || r.attempt.sent, attempt{}
	switch {
	case over.Run != nil:
		r.finish(over)
	case over.Pause:
		r.gate.stage, r.pause.stopReason = stepping, o.turn.StopReason
		r.tell(over)
	default:
		r.tell(over)
		r.gate, r.unsent = gate{attempt: over.Attempt + 1}, append(r.unsent, again...)
		r.attach()
	}
}

// finish takes the checkpoint after the run, unless it is being stopped, and has the session store its end.
func (r *run) finish(over *mail.AttemptOver) {
	if r.gate.stage, r.last = finishing, over; r.started.KeepsFiles() && r.worked && r.course.stop == nil {
		r.tell(&mail.Checkpoint{After: true})
	} else {
		r.end()
	}
}

// checkpointed ends the stage that waited for a checkpoint.
func (r *run) checkpointed(msg *mail.Checkpointed) {
	switch {
	case r.gate.stage == ended:
	case r.gate.stage == finishing:
		if r.last.Run.Files = msg.Files; msg.Failure != nil {
			r.last.Notice = event.Notice("warning", "no checkpoint was taken after this run: %s", msg.Failure.GetMessage())
		}
		r.end()
	case r.gate.stage == saving && msg.Failure != nil:
		r.conclude(&messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_FAILED, Cause: msg.Failure})
	case r.gate.stage == saving:
		r.pause.saved = true
		r.step(&mail.Step{})
	case msg.Failure != nil:
		r.refuse(msg.Failure)
	default:
		r.missing--
		r.attach()
	}
}

func (r *run) end() {
	r.gate.stage = ended
	r.tell(r.last)
}
