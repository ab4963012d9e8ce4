package session

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

// keptNotices bounds what is kept of a native session that is not stored yet.
const keptNotices = 64

// record commits what the agent reported, with all of the kind that has piled up behind it.
func (s *session) record(first *mail.Updates) {
	if a := s.attachment; a != nil {
		s.recordAttaching(a, first)
		return
	}
	var (
		events  []*messages.Event
		loans   []credit.Loan
		changed bool
	)
	stored := s.state.Current().GetSnapshot()
	var snapshot settings.Snapshot
	sameStream := func(next *mail.Updates) bool { return next.Attempt == first.Attempt && s.link.is(next.Provider) }
	for updates := first; updates != nil; updates = takeNext(s, sameStream) {
		events, loans = append(events, updates.Events...), append(loans, updates.Loan)
		if updates.Catalog == nil {
			continue
		}
		// Between turns a change is drift. It is not stored, so the next prompt restores the snapshot.
		if updates.Attempt != 0 {
			if !changed {
				snapshot, changed = settings.Of(stored), true
			}
			snapshot = snapshot.Follow(s.link.catalog, updates.Catalog)
		}
		s.link.catalog = updates.Catalog
	}
	if changed {
		if change := snapshot.Since(stored); change != nil {
			events = append(events, s.inRun(event.List(change))...)
		}
	}
	events = s.news(s.state.GetAgent(), events)
	repay := func() {
		for _, loan := range loans {
			loan.Repay()
		}
	}
	// A turn's last words and its end share a commit.
	if over := takeNext(s, func(over *mail.AttemptOver) bool { return over.Fatal == nil }); over != nil {
		s.recordAttempt(over, events, repay)
		return
	}
	s.commit(events, repay)
}

// recordAttaching keeps the defaults that an agent announces meanwhile from the log, and from subscribers.
func (s *session) recordAttaching(a *attachment, updates *mail.Updates) {
	var events []*messages.Event
	switch {
	case a.path == inPlace:
		events = s.news(a.agent, updates.Events)
	case a.step > pausing:
		a.notices = append(a.notices, slices.DeleteFunc(updates.Events, func(e *messages.Event) bool { return !event.IsNotice(e) })...)
		a.notices = a.notices[max(0, len(a.notices)-keptNotices):]
	}
	if updates.Catalog != nil && a.step > pausing {
		s.link.catalog = updates.Catalog
	}
	s.commit(events, func() {
		updates.Loan.Repay()
		if a.step == cataloging && s.link.catalog != nil {
			s.cataloged()
		}
	})
}

// news leaves out the events that say nothing new. Agents list their commands at every start.
func (s *session) news(agent string, events []*messages.Event) []*messages.Event {
	commands := s.state.GetAgents()[agent].GetCommands()
	return slices.DeleteFunc(events, func(e *messages.Event) bool {
		switch p := e.GetPayload().(type) {
		case *messages.Event_AgentCommands:
			same := slices.Equal(p.AgentCommands.GetNames(), commands)
			commands = p.AgentCommands.GetNames()
			return same
		case *messages.Event_RunStalled:
			// The agent is not stalled if it waits for the user.
			return len(s.state.GetRequests()) > 0
		default:
			return false
		}
	})
}
