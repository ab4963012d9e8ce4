package session

import (
	"fmt"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// loaded is a session as the store has it. Its epoch is zero if the claim failed.
type loaded struct {
	mail.Private
	log journal
	err error
}

func (s *session) load() {
	if s.phase.(*waking).New {
		s.log.epoch = 1
		return
	}
	d, id := s.deps, s.id
	s.await(func() mail.Message { return claim(d, id) })
}

// claim makes this actor the only writer of the log, and folds it from its checkpoint.
func claim(d *deps.Deps, id string) *loaded {
	claimed, err := d.Store.Claim(d.Context, id)
	if err != nil {
		return &loaded{log: journal{state: state.New()}, err: err}
	}
	log := journal{state: state.FromCheckpoint(claimed.Checkpoint), epoch: claimed.Epoch}
	if log.state.GetSeq() > claimed.LastSeq {
		log.state = state.New()
	}
	for log.state.GetSeq() < claimed.LastSeq {
		events, err := d.Store.Read(d.Context, id, store.Range{After: log.state.GetSeq(), Through: claimed.LastSeq})
		if err == nil && (len(events) == 0 || events[0].GetSeq() != log.nextSeq()) {
			err = fmt.Errorf("event %d of session %s is missing", log.nextSeq(), id)
		}
		if err != nil {
			return &loaded{log: journal{state: state.New(), epoch: claimed.Epoch}, err: err}
		}
		log.state, log.unsaved = log.state.With(events...), log.unsaved+event.Size(events)
	}
	return &loaded{log: log}
}

// recover ends what the last actor of this session left open.
func (s *session) recover(result *loaded) effects {
	s.log = result.log
	if result.err != nil {
		// A session whose log is damaged can be deleted, and nothing else.
		if s.departure.deletes = deletesIn(&s.inbox); s.log.epoch != 0 && len(s.departure.deletes) > 0 {
			return remove()
		}
		s.departure.deletes = nil
		return s.failIf(result.err)
	}
	s.deps.Feed.Refresh(s.id)
	if !s.log.state.GetEstablished() {
		return remove()
	}
	return effects{commit{leftOpen(&s.log, s.phase.(*waking).Failed)}, woke{}}
}

// deletesIn leaves out those with a condition, which cannot be checked without the log.
func deletesIn(in *inbox) (deletes []*mail.Call) {
	for _, message := range in.messages {
		call, ok := message.(*mail.Call)
		if !ok {
			continue
		}
		if r, ok := call.Request.(*messages.DeleteSessionRequest); ok && !r.GetIfIdle() && r.GetOlderThan().AsDuration() == 0 {
			deletes = append(deletes, call)
		}
	}
	return deletes
}

// leftOpen returns the events that end the execution and the run of an actor that died.
// A run that can go on is left open. With no verdict on that death, it was the host that stopped.
func leftOpen(log *journal, verdict *messages.ExecutionFailed) []*messages.Event {
	cause, status, events := verdict.GetCause(), messages.RunStatus_RUN_STATUS_FAILED, log.endExecution(verdict)
	open := log.state.GetRun()
	if verdict == nil {
		cause = fault.New(fault.Closed, "the host stopped while this was in progress")
		if cause.HostDied = true; !open.Survives() {
			cause.Message += "; the conversation is kept, so prompt again to go on"
		}
		status, events = messages.RunStatus_RUN_STATUS_INTERRUPTED, log.stopExecution("the host stopped")
	}
	if open.GetOpen() {
		events = append(events, log.inRun(&messages.AttemptEnded{Cause: cause, Unsent: open.GetDelivery() == nil})...)
	}
	// Only attempts count as deaths, so a panic in a move between two could come again for ever.
	mayRecur := cause.GetCode() == fault.Internal && !open.GetOpen() && open.GetWaiting() == nil
	switch {
	case open.Survives() && !mayRecur:
	case open != nil:
		return append(events, log.endRun(&messages.RunEnded{Status: status, Cause: cause})...)
	case log.state.Live() && log.state.GetExecution().GetStatus() != messages.ExecutionStatus_EXECUTION_STATUS_READY:
		// With no run, that was a reset, a set or a switch. It did not happen, and the prompts behind it counted on it.
		return append(events, log.failQueue(cause)...)
	}
	return events
}
