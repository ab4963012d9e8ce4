package sim

import (
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// noteRun holds an event to the life of a run: queued once, one run and one attempt at a time, ended once.
func (l *ledger) noteRun(e *messages.Event) {
	r := l.run(e.GetRun())
	wrong := func(what string) { l.sim.violate("event %d of %s %s: %v", e.GetSeq(), l.id, what, e) }
	if message := e.GetUserMessage(); message != nil {
		t := tagOf(e)
		if slices.ContainsFunc(l.runs, func(r *run) bool { return slices.Contains(r.tags, t) }) {
			wrong("repeats a message")
		}
		if !message.GetSteer() {
			r = &run{id: e.GetSeq(), replaced: map[string]int{}}
			l.runs = append(l.runs, r)
		}
		r.tags = append(r.tags, t)
		if text := message.GetText(); strings.HasPrefix(text, "/clear") || strings.HasPrefix(text, "/new") {
			r.toClear = slices.Clone(r.tags)
		}
	}
	if r == nil {
		wrong("belongs to no run")
		return
	}
	l.noteFamily(r, e, wrong)
	l.noteCourse(r, e, wrong)
	switch {
	case e.GetChildProgressed() != nil, e.GetChildEnded() != nil:
		// A child may take longer to stop than its parent's run.
	case r.ended != nil:
		wrong("belongs to a run that has ended")
	case e.GetRunStarted() != nil:
		if first := slices.IndexFunc(l.runs, func(r *run) bool { return r.ended == nil }); l.runs[first] != r || l.current != nil {
			wrong("starts a run out of turn")
		}
		l.current = r
	case e.GetAttemptStarted() != nil:
		if r != l.current || r.open || e.GetAttempt() != r.attempt+1 {
			wrong("starts an attempt out of turn")
		}
		r.attempt, r.open = e.GetAttempt(), true
	case e.GetRunEnded() != nil:
		l.noteEnd(r, e, wrong)
	case e.GetAttempt() == 0:
	case r == l.current && !r.open && e.GetAttempt() == r.attempt && l.mayFollowAttempt(r, e):
	case r != l.current || !r.open || e.GetAttempt() != r.attempt:
		wrong("belongs to an attempt that is not current")
	default:
		l.noteAttempt(r, e, wrong)
	}
}

// mayFollowAttempt reports whether an event may have the number of an attempt that has ended.
func (l *ledger) mayFollowAttempt(r *run, e *messages.Event) bool {
	switch e.GetPayload().(type) {
	case *messages.Event_PromptSent, *messages.Event_PromptAccepted, *messages.Event_AttemptEnded, *messages.Event_AgentMessage, *messages.Event_ToolCall:
		return false
	}
	return r.pauses || e.GetOtherUpdate().GetNotice() != nil && l.state.GetCreated().GetBudget() != nil
}

func (l *ledger) noteAttempt(r *run, e *messages.Event, wrong func(string)) {
	switch p := e.GetPayload().(type) {
	case *messages.Event_PromptSent:
		if r.prompt != nil {
			wrong("is its attempt's second prompt")
		}
		r.prompt = p.PromptSent
		for _, seq := range p.PromptSent.GetMessages() {
			r.sent = append(r.sent, tagOf(l.events[seq-1]))
		}
	case *messages.Event_AgentMessage:
		r.replies = append(r.replies, tagsIn(p.AgentMessage.GetText())...)
	case *messages.Event_PromptAccepted:
		if r.accepted = true; l.state.GetEstablished() && !containsAll(l.taken, r.sent) {
			wrong("says that a prompt was accepted, which no agent did")
		}
	case *messages.Event_AttemptEnded:
		turn := slices.Concat(l.spoken(r.sent), r.replies)
		if !p.AttemptEnded.GetUnsent() {
			l.said = append(l.said, turn...)
			if l.down {
				l.doubtful = append(l.doubtful, r.sent...)
			}
		}
		if r.accepted && conversational(l.events[r.prompt.GetMessages()[0]-1].GetUserMessage().GetText()) {
			l.accepted = append(l.accepted, turn...)
		}
		r.open, r.accepted, r.prompt, r.sent, r.replies = false, false, nil, nil, nil
	}
}

func (l *ledger) noteEnd(r *run, e *messages.Event, wrong func(string)) {
	status := e.GetRunEnded().GetStatus()
	switch completed := status == messages.RunStatus_RUN_STATUS_COMPLETED; {
	case r.open:
		wrong("ends a run whose attempt is open")
	case completed == (e.GetRunEnded().GetCause() != nil):
		wrong("has a cause only if it should have none")
	case status == messages.RunStatus_RUN_STATUS_CANCELLED && r == l.current,
		status == messages.RunStatus_RUN_STATUS_INTERRUPTED && r != l.current:
		wrong("has the wrong status")
	case completed && l.state.GetEstablished() && !containsAll(slices.Concat(l.reached, l.doubtful, r.cleared), r.tags):
		wrong("completes a run that has a message which no agent got")
	}
	if r.ended = e; r == l.current {
		l.current, l.history[r.id] = nil, slices.Clone(l.accepted)
	}
	l.sim.count("run", status.String())
}

func (l *ledger) checkReplacements(moved *messages.TransferRecorded) {
	r, agent := l.current, moved.GetToAgent()
	if r == nil || agent != moved.GetFromAgent() || moved.GetReason() == messages.TransferReason_TRANSFER_REASON_FORK {
		return
	}
	if r.replaced[agent]++; r.replaced[agent] > len(r.tags) {
		l.sim.violate("run %d of %s replaced the native session of %s more than once for a message", r.id, l.id, agent)
	}
}

func containsAll(all, some []tag) bool {
	return !slices.ContainsFunc(some, func(t tag) bool { return !slices.Contains(all, t) })
}
