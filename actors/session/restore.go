package session

import (
	"slices"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// catalogWait is how long an agent that opened a session without a catalog has to announce one.
const catalogWait = 2 * time.Second

func (s *session) beginRestore() {
	a := s.attachment
	a.step = restoring
	if a.snapshot.Empty() && a.path != inPlace {
		s.restored()
		return
	}
	s.commit(s.progress(messages.ExecutionStatus_EXECUTION_STATUS_RESTORING), func() {
		if s.link.catalog != nil {
			s.restore()
			return
		}
		a.step = cataloging
		a.timer.Set(s.deps, s.ctx.Self(), catalogWait, s.cataloged)
	})
}

func (s *session) cataloged() {
	s.limitStart()
	s.restore()
}

func (s *session) restore() {
	a := s.attachment
	a.step, a.restore = restoring, a.snapshot.Restore(a.agent, a.from, s.link.catalog)
	s.continueRestore()
}

func (s *session) applied(msg *mail.Applied) {
	s.link.catalog = msg.Catalog
	if msg.Failure != nil {
		s.stumble(s.attachment.restore.Refused(msg.Failure, msg.Catalog))
		return
	}
	s.continueRestore()
}

func (s *session) continueRestore() {
	a := s.attachment
	switch setting, failure := a.restore.Next(s.link.catalog); {
	case failure != nil:
		s.stumble(failure)
	case setting != nil:
		s.deps.Send(s.link.pid, &mail.Apply{Setting: *setting})
	default:
		a.snapshot = a.restore.Snapshot()
		s.restored()
	}
}

func (s *session) restored() {
	a := s.attachment
	a.timer.Stop()
	a.snapshot = a.snapshot.Settle(s.link.catalog)
	s.finish()
}

// finish stores an attachment. But if it moves a run's conversation, the run must write that itself.
func (s *session) finish() {
	a := s.attachment
	events := s.inRun(event.List(s.outcome(a)...))
	if a.path == inPlace {
		events = append(events, s.progress(messages.ExecutionStatus_EXECUTION_STATUS_READY)...)
	}
	switch {
	case s.run == nil:
		s.commitAttachment(events, s.endOperation)
	case a.switched == nil && a.reason == messages.TransferReason_TRANSFER_REASON_UNSPECIFIED:
		s.commitAttachment(events, func() { s.serve(nil) })
	default:
		a.step = offered
		s.serve(events)
	}
}

func (s *session) commitAttachment(events []*messages.Event, then func()) {
	a := s.attachment
	if a == nil {
		s.commit(events, then)
		return
	}
	s.commit(slices.Concat(events, s.news(a.agent, a.notices)), func() {
		s.dropAttachment()
		if a.path != inPlace {
			s.deps.Send(s.link.pid, &mail.Retire{})
		}
		then()
	})
}

func (s *session) dropAttachment() {
	if s.attachment != nil {
		s.attachment.timer.Stop()
		s.attachment = nil
	}
}

// abandon gives up an attachment that is no longer wanted. Its agent goes too: it
// holds a native session that is not the stored one, or settings that are half restored.
func (s *session) abandon(then func()) {
	s.dropAttachment()
	s.endExecution(s.stopExecution("the attempt ended before its prompt was sent"), false, then)
}

// failAttachment fails closed: the failure is stored and the agent is gone before anyone is told.
func (s *session) failAttachment(cause *messages.Failure) {
	a := s.attachment
	s.dropAttachment()
	events := s.failExecution(cause)
	if code := cause.GetCode(); code == fault.Stopped || code == fault.Closed {
		events = s.stopExecution(cause.GetMessage())
	}
	if s.run != nil {
		s.endExecution(events, false, func() { s.detach(cause) })
		return
	}
	s.failOperation(a, cause, events)
}
