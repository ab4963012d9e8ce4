package run

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

func (r *run) prompt() {
	r.moved()
	a := &r.attempt
	a.phase = turning
	r.deps.Send(a.attached.Provider, &mail.Prompt{
		Run: r.self, Attempt: a.number, Content: a.content, Settings: settings.Of(a.attached.State.Current().GetSnapshot()),
	})
	r.hear()
}

// pass sends the agent's updates on to the log.
func (r *run) pass(updates *mail.Updates) {
	if !r.inTurn(updates.Attempt) {
		updates.Loan.Repay()
		return
	}
	r.hear()
	events := updates.Events
	if !r.attempt.accepted {
		if at := slices.IndexFunc(events, isToolCall); at >= 0 {
			r.attempt.accepted = true
			events = slices.Insert(events, at, event.List(&messages.PromptAccepted{})...)
		}
	}
	passed := *updates
	passed.Events = event.In(r.id(), r.attempt.number, events)
	r.tell(&passed)
}

func isToolCall(e *messages.Event) bool {
	return e.GetToolCall() != nil || e.GetToolCallUpdate() != nil
}

func (r *run) ask(ask *mail.Ask) {
	if !r.inTurn(ask.Attempt) {
		r.deps.Send(ask.Provider, &mail.Permit{Token: ask.Token})
		return
	}
	r.hear()
	if !r.attempt.accepted {
		r.attempt.accepted = true
		r.write(event.List(&messages.PromptAccepted{}))
	}
	passed := *ask
	passed.Withdrawn = r.attempt.phase == cancelling
	r.tell(&passed)
}

func (r *run) write(events []*messages.Event) {
	a := &r.attempt
	r.tell(&mail.Updates{FromAgent: mail.FromAgent{Provider: a.attached.Provider}, Attempt: a.number, Events: event.In(r.id(), a.number, events)})
}

// hear notes a sign of life. The timer is moved only when it is due, and not for every batch.
func (r *run) hear() {
	r.attempt.heard = r.deps.Clock.Now()
	if r.attempt.phase == turning && !r.timer.Running() {
		r.watchSilence(r.deps.Limits.StallAfter)
	}
}

func (r *run) watchSilence(d time.Duration) {
	r.timer.Set(r.deps, r.self, d, func() {
		silence := r.deps.Clock.Now().Sub(r.attempt.heard)
		if left := r.deps.Limits.StallAfter - silence; left > 0 {
			r.watchSilence(left)
			return
		}
		r.write(event.List(&messages.RunStalled{Silence: durationpb.New(silence)}))
	})
}
