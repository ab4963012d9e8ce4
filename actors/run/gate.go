package run

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// The run rejects a write from any attempt that is not current. A stop and a finished
// replacement both arrive in its mailbox, so one of them is first. If it is the stop, the gate
// has moved on and nothing is written. If it is the write, that is in the log before the run's end.

// stage is how far the current attempt has come.
type stage int

const (
	gathering  stage = iota // before: its messages are being read or stored, and a checkpoint taken
	attaching               // before: the session is finding it a native session
	composing               // before: the handoff and the skills are being read
	delivering              // before: its one write is being committed
	turning                 // turn: the agent has the prompt
	cancelling              // turn: the agent has been asked to stop
	stepping                // between: a step is being stored
	saving                  // between: a checkpoint is being taken
	reviewing               // between: the check runs, or the log is read
	waiting                 // between: it waits for a quota, for its children, or for a steer to be stored
	finishing               // after: the last attempt is over, and the checkpoint after it is being taken
	ended                   // the run is over, and no attempt is current
)

// gate knows which attempt is current.
type gate struct {
	attempt uint32
	stage   stage
}

// admits reports whether an attempt is current, and at this stage. Whatever is not admitted changes nothing.
func (g gate) admits(attempt uint32, at stage) bool {
	return g.stage < stepping && g == gate{attempt, at}
}

func (g gate) closed() bool { return g.stage >= finishing }

func (g gate) between() bool { return g.stage >= stepping && !g.closed() }

func (g gate) inTurn(attempt uint32) bool {
	return g.admits(attempt, turning) || g.admits(attempt, cancelling)
}

// write makes an attempt's one write: the move to another native session, the handoff and PromptSent.
func (r *run) write(prompt *composed) {
	if !r.gate.admits(prompt.attempt, composing) {
		return
	}
	if prompt.failure != nil {
		r.after(outcome{stage: mail.Preparing, failure: prompt.failure, unsent: true})
		return
	}
	a := &r.attempt
	r.gate.stage, a.content, a.handoff, a.answered = delivering, prompt.content, prompt.handoff, prompt.command
	r.tell(&mail.Deliver{Attempt: prompt.attempt, Events: slices.Concat(a.attached.Move, event.In(r.id(), prompt.attempt, prompt.events))})
}
