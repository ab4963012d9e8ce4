package run

import (
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

func (r *run) stopFor(cause *messages.Failure) {
	if r.attempt.phase != ended && r.stop == nil {
		r.stop = cause
		r.interrupt()
	}
}

// steer sees each message twice: first to let it into the log, which it does only
// while the run goes on, and then with its sequence number.
func (r *run) steer(msg *mail.Steer) {
	switch {
	case r.attempt.phase == ended || r.stop != nil:
	case msg.Seq != 0:
		r.got(message{msg.Seq, msg.Message.Blocks()})
	default:
		r.missing++
		r.tell(msg)
		if r.attempt.phase != gathering {
			r.interrupt()
		}
	}
}

// interrupt ends the current attempt, for a stop or a steer.
func (r *run) interrupt() {
	switch a := &r.attempt; a.phase {
	case cancelling:
	case turning:
		a.phase = cancelling
		r.deps.Send(a.attached.Provider, &mail.Cancel{})
		r.tell(&mail.Withdraw{})
		r.timer.Set(r.deps, r.self, r.deps.Limits.StopTimeout, r.kill)
	case delivering:
		// The write came first, so the session stores it before it hears of this.
		r.moved()
		fallthrough
	default:
		r.interrupted(&mail.AttemptOver{Ended: &messages.AttemptEnded{Unsent: true}}, nil)
	}
}

func (r *run) kill() {
	agent := r.attempt.attached.State.GetAgent()
	fatal := fault.New(fault.AgentExited, "%s did not stop within %v, and was killed", agent, r.deps.Limits.StopTimeout)
	r.interrupted(&mail.AttemptOver{Ended: &messages.AttemptEnded{}, Fatal: fatal, Kill: true}, nil)
}

// interrupted ends the run if it was stopped, and otherwise goes on with the steer.
func (r *run) interrupted(over *mail.AttemptOver, turn *mail.TurnEnded) {
	cause := r.stop
	if cause == nil {
		cause = fault.New(fault.Stopped, "the run was steered")
	}
	if over.Ended.Cause == nil {
		over.Ended.Cause = cause
	}
	if r.stop != nil {
		r.end(over, messages.RunStatus_RUN_STATUS_INTERRUPTED, cause, turn)
		return
	}
	if !over.Ended.GetUnsent() {
		// A steer is a new message, and may need a replacement of its own.
		r.attempt.messages = nil
		clear(r.replaced)
	}
	r.again(over)
}
