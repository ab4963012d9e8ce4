package run

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

// silence is the message of the timer that watches for a stall.
type silence struct{}

func (r *run) prompt() {
	a := &r.attempt
	r.course.moved(a.attached)
	r.gate.stage, a.sent = turning, true
	r.deps.Send(a.attached.Provider, &mail.Prompt{
		Run: r.self, Attempt: r.gate.attempt, Content: a.content, Settings: settings.Of(a.attached.State.Current().GetSnapshot()),
	})
	r.hear()
}

// pass sends the agent's updates on to the log.
func (r *run) pass(updates *mail.Updates) {
	if !r.gate.inTurn(updates.Attempt) {
		updates.Loan.Repay()
		return
	}
	r.hear()
	events := updates.Events
	r.attempt.answered = r.attempt.answered || slices.ContainsFunc(events, isReply)
	if !r.attempt.accepted {
		if at := slices.IndexFunc(events, isToolCall); at >= 0 {
			r.attempt.accepted = true
			events = slices.Insert(events, at, event.List(&messages.PromptAccepted{})...)
		}
	}
	passed := *updates
	passed.Events = event.In(r.id(), r.gate.attempt, events)
	r.tell(&passed)
}

func isReply(e *messages.Event) bool {
	return strings.TrimSpace(e.GetAgentMessage().GetText()) != "" || e.GetAgentMessage().GetContent() != nil
}

func isToolCall(e *messages.Event) bool {
	return e.GetToolCall() != nil || e.GetToolCallUpdate() != nil
}

func (r *run) ask(ask *mail.Ask) {
	if !r.gate.inTurn(ask.Attempt) {
		ask.Loan.Repay()
		r.deps.Send(ask.Provider, &mail.Permit{Token: ask.Token})
		return
	}
	r.hear()
	r.accept()
	passed := *ask
	passed.Withdrawn = r.gate.stage == cancelling
	r.tell(&passed)
}

// delegating lets a task through during the turn that gave it. The call may overtake the agent's report of it.
func (r *run) delegating(call *mail.Call) {
	request := call.Request.(mail.Delegate)
	inTurn := request.Run == r.id() && r.gate.admits(request.Attempt, turning)
	if inTurn {
		r.accept()
	}
	if r.gate.stage != ended {
		r.tell(&mail.Delegating{Call: call, InTurn: inTurn})
	}
}

// accept notes that the agent has begun work, so that the prompt is never sent again.
func (r *run) accept() {
	if !r.attempt.accepted {
		r.attempt.accepted = true
		r.record(&messages.PromptAccepted{})
	}
}

// record stores an event of the run's own, in order with the agent's.
func (r *run) record(payload proto.Message) {
	events := event.In(r.id(), r.gate.attempt, event.List(payload))
	r.tell(&mail.Updates{FromAgent: mail.FromAgent{Provider: r.attempt.attached.Provider}, Attempt: r.gate.attempt, Events: events})
}

// hear notes a sign of life. The timer is moved only when it is due, and not for every batch.
func (r *run) hear() {
	r.attempt.heard = r.deps.Clock.Now()
	if r.gate.stage == turning && !r.timer.Running() {
		r.timer.Set(r.deps, r.self, r.deps.Limits.StallAfter, silence{})
	}
}

func (r *run) checkSilence() {
	silent := r.deps.Clock.Now().Sub(r.attempt.heard)
	if left := r.deps.Limits.StallAfter - silent; left > 0 {
		r.timer.Set(r.deps, r.self, left, silence{})
		return
	}
	r.record(&messages.RunStalled{Silence: durationpb.New(silent)})
}
