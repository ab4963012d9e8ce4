package run

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Direct returns the write of a run's first attempt, if it can be committed with the run's
// start, and otherwise nil. It can when it holds no move and no handoff and takes no reading:
// then there is nothing for the gate to reject. Most turns are of this kind, and save a commit.
func Direct(idle *state.State, provider *actor.PID, first *messages.UserMessage) *mail.Direct {
	id := idle.GetSeq() + 1
	d := draft{state: idle, attempt: 1, messages: []message{{id, first.Blocks()}}}
	if !d.plain() || len(idle.GetFallbacks()) > 0 {
		return nil
	}
	prompt := d.compose()
	if prompt.failure != nil {
		return nil
	}
	return &mail.Direct{
		Attached: &mail.Attached{Attempt: 1, Provider: provider, State: idle},
		Content:  prompt.content, Events: event.In(id, 1, prompt.events),
	}
}

func (r *run) begin() {
	first, direct := r.first, r.direct
	r.first, r.direct = nil, nil
	if direct == nil {
		r.gather(first) // prepare.go
		return
	}
	r.attempt.messages, r.attempt.attached, r.attempt.content = []message{{r.id(), first.Blocks()}}, direct.Attached, direct.Content
	r.prompt() // turn.go
}
