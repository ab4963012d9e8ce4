package run

import (
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// stopIgnored is the message of the timer that bounds a cancelled turn.
type stopIgnored struct{}

func (r *run) stop(cause *messages.Failure) {
	if r.gate.stage == finishing {
		// The session takes the checkpoint all the same, and the stop does not wait for it.
		r.end()
	} else if !r.gate.closed() && r.course.stop == nil {
		if r.course.stop = cause; r.gate.between() {
			r.conclude(&messages.RunEnded{Status: statusOf(cause), Cause: cause})
		} else {
			r.interrupt()
		}
	}
}

// steer sees each message twice: first to let it into the log, which it does only
// while the run goes on, and then with its sequence number.
func (r *run) steer(msg *mail.Steer) {
	switch {
	case r.gate.closed() || r.course.stop != nil:
	case msg.Seq != 0 && r.gate.between():
		// The next attempt reads it from the log.
		if r.missing--; r.gate.stage == waiting {
			r.step(&mail.Step{})
		}
	case msg.Seq != 0:
		r.got(message{msg.Seq, msg.Message.Blocks()})
	default:
		r.missing++
		r.tell(msg)
		switch {
		case r.gate.stage == reviewing:
			r.endStage()
			r.gate.stage = waiting
		case r.gate.stage != gathering && !r.gate.between():
			r.interrupt()
		}
	}
}

// interrupt ends the current attempt, for a stop or a steer.
func (r *run) interrupt() {
	switch r.gate.stage {
	case cancelling:
	case turning:
		r.gate.stage = cancelling
		r.deps.Send(r.attempt.attached.Provider, &mail.Cancel{})
		r.tell(&mail.Withdraw{})
		r.timer.Set(r.deps, r.self, r.deps.Limits.StopTimeout, stopIgnored{})
	case delivering:
		// The write came first, so the session stores it before it hears of this.
		cleared := r.course.goal.Reset
		r.course.moved(r.attempt.attached)
		r.after(outcome{interrupted: true, unsent: true, cleared: cleared})
	default:
		r.after(outcome{interrupted: true, unsent: true})
	}
}
