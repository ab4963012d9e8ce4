package session

import (
	"fmt"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func (s *session) load() {
	if s.wake.New {
		s.epoch = 1
		return
	}
	w, id := s.deps, s.id
	s.suspend(func() func() {
		claim, err := w.Store.Claim(w.Context, id)
		if err != nil {
			return func() { s.storeFailed(err) }
		}
		folded, size, err := fold(w, id, claim)
		return func() {
			s.epoch = claim.Epoch
			if err != nil {
				s.unreadable(err)
				return
			}
			s.state, s.unsaved = folded, size
			s.recover()
		}
	})
}

// fold returns the state at the end of the log, and the size of the events since the checkpoint.
func fold(w *deps.Deps, id string, claim store.Claim) (folded *state.State, size int, err error) {
	if folded = state.FromCheckpoint(claim.Checkpoint); folded.GetSeq() > claim.LastSeq {
		folded = state.New()
	}
	for folded.GetSeq() < claim.LastSeq {
		events, err := w.Store.Read(w.Context, id, store.Range{After: folded.GetSeq(), Through: claim.LastSeq})
		if err != nil {
			return nil, 0, err
		}
		if len(events) == 0 || events[0].GetSeq() != folded.GetSeq()+1 {
			return nil, 0, fmt.Errorf("event %d of session %s is missing", folded.GetSeq()+1, id)
		}
		folded, size = folded.With(events...), size+event.Size(events)
	}
	return folded, size, nil
}

// unreadable lets a session whose log is damaged be deleted, and nothing else.
func (s *session) unreadable(err error) {
	for _, message := range s.inbox {
		if call, ok := message.(*mail.Call); ok {
			if _, ok := call.Request.(*messages.DeleteSessionRequest); ok {
				s.deleting = append(s.deleting, call)
			}
		}
	}
	if len(s.deleting) == 0 {
		s.storeFailed(err)
		return
	}
	s.remove(nil)
}

// recover ends what the last actor of this session left open.
func (s *session) recover() {
	s.deps.Feed.Refresh(s.id)
	if !s.state.GetEstablished() {
		s.remove(nil)
		return
	}
	cause, status := s.wake.Cause, messages.RunStatus_RUN_STATUS_FAILED
	events := s.cancelRequests()
	if cause == nil {
		cause = fault.New(fault.Closed, "the host stopped while this was in progress; the conversation is kept, so prompt again to go on")
		status = messages.RunStatus_RUN_STATUS_INTERRUPTED
		events = append(events, s.stopExecution("the host stopped")...)
	} else {
		events = append(events, s.failExecution(cause)...)
	}

	if run := s.state.GetRun(); run != nil {
		if run.GetOpen() {
			ended := &messages.AttemptEnded{Cause: cause, Unsent: run.GetDelivery() == nil}
			events = append(events, event.In(run.GetId(), run.GetAttempt(), event.List(ended))...)
		}
		events = append(events, endRuns(status, cause, run)...)
	} else if s.state.Live() && s.state.GetExecution().GetStatus() != messages.ExecutionStatus_EXECUTION_STATUS_READY {
		// With no run, that was a reset, a set or a switch. It did not happen, and the prompts behind it counted on it.
		events = slices.Concat(events, s.failQueue(cause))
	}
	s.commit(events, s.woke)
}

func (s *session) woke() {
	s.awake = true
	s.deps.Send(s.deps.Supervisor, &mail.Woke{Session: s.id})
}
