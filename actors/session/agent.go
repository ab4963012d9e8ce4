package session

import (
	"cmp"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

// link is the session's live agent. Unless the session is attaching, it has the stored native session open.
type link struct {
	pid  *actor.PID
	name string
	// catalog is nil while it is not known.
	catalog *messages.Catalog
	// ending says that the agenda waits for its exit.
	ending, exited bool
	// calls are the tool calls in the log, and workedAlone says that it has worked outside a turn since the last.
	calls       work.Calls
	workedAlone bool
	// leftCalls says that calls were open in an earlier native session of this process.
	leftCalls bool
}

func (l *link) is(provider *actor.PID) bool { return l != nil && l.pid.Equal(provider) }

// process returns what a plan must know of the agent. Without one, that is the zero value.
func (l *link) process() process {
	if l == nil {
		return process{}
	}
	return process{agent: l.name, used: true, catalog: l.catalog}
}

// noteExit sees every exit as it arrives, and reports whether it is the one that the agenda waits for.
func (l *link) noteExit(msg *mail.Exited) bool {
	if !l.is(msg.Provider) {
		return false
	}
	l.exited = true
	return l.ending
}

func (s *session) endAgent(kill bool) {
	switch l := s.agent; {
	case l == nil:
	case l.exited:
		s.ctx.Stop(l.pid)
		s.agent, s.departure.parking = nil, false
		s.requests.forget()
	default:
		l.ending = true
		s.agenda.wait()
		s.deps.Send(l.pid, &mail.End{Kill: kill})
	}
}

// record commits what the agent reported, with all of the kind that has piled up behind it.
func (s *session) record(first *mail.Updates) effects {
	if a := s.attaching; a != nil {
		var kept []*messages.Event
		if a.path == inPlace {
			kept = s.noteWork(s.log.withoutRepeats(a.agent, first.Events))
		}
		return append(effects{commit{kept}, repay{[]credit.Loan{first.Loan}}}, a.Step(first)...)
	}
	var (
		events   []*messages.Event
		loans    []credit.Loan
		followed *settings.Snapshot
	)
	stored := s.log.state.Current().GetSnapshot()
	sameStream := func(next *mail.Updates) bool { return next.Attempt == first.Attempt && s.agent.is(next.Provider) }
	for updates := first; updates != nil; updates = takeIf(&s.inbox, sameStream) {
		events, loans = append(events, updates.Events...), append(loans, updates.Loan)
		if updates.Catalog == nil {
			continue
		}
		// Between turns a change is drift. It is not stored, so the next prompt restores the snapshot.
		if updates.Attempt != 0 {
			followed = new(cmp.Or(followed, new(settings.Of(stored))).Follow(s.agent.catalog, updates.Catalog))
		}
		s.agent.catalog = updates.Catalog
	}
	if followed != nil {
		if change := followed.Since(stored); change != nil {
			events = append(events, s.log.inRun(s.requests.explain(s.log.state, change)...)...)
		}
	}
	events = s.log.withoutRepeats(s.log.state.GetAgent(), events)
	if first.Attempt == 0 {
		events = s.noteWork(events)
	}
	// A turn's last words and its end share a commit, unless the agent may have to be ended between them.
	if over := takeIf(&s.inbox, func(over *mail.AttemptOver) bool { return over.Failure == nil && !s.run().stopped }); over != nil {
		return append(s.recordAttempt(over, events), repay{loans})
	}
	return effects{commit{events}, repay{loans}}
}
