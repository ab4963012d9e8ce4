package session

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/actors/provider"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// link is the session's live agent. Outside an attachment, it has the stored native session open.
type link struct {
	pid   *actor.PID
	agent string
	// used says that it has opened a native session.
	used bool
	// catalog is nil while it is not known.
	catalog *messages.Catalog
	exited  bool
	// tokens maps each open permission request to the provider's number for it.
	tokens map[uint64]uint64
}

// ending is the wait for an agent's processes to be gone.
type ending struct{ then func() }

func (l *link) is(provider *actor.PID) bool { return l != nil && l.pid.Equal(provider) }

func (s *session) startAgent(agent string) {
	// The supervisor must not take the new agent for an idle one.
	s.reportActivity()
	s.link = &link{agent: agent, pid: s.ctx.Spawn(provider.Props(s.deps, s.state.GetCreated(), agent))}
}

// endAgent goes on once the agent, if there is one, is gone.
func (s *session) endAgent(kill bool, then func()) {
	if s.link != nil && !s.link.exited {
		s.await(&ending{then})
		s.deps.Send(s.link.pid, &mail.End{Kill: kill})
		return
	}
	s.unlink()
	then()
}

func (s *session) unlink() {
	if s.link != nil {
		s.ctx.Stop(s.link.pid)
		s.link = nil
	}
}

// noteExit sees every exit as it arrives, and reports whether it was the one awaited.
func (s *session) noteExit(msg *mail.Exited) bool {
	if !s.link.is(msg.Provider) {
		return false
	}
	s.link.exited = true
	awaited, ok := s.wait.(*ending)
	if ok {
		s.unlink()
		s.resume(awaited.then)
	}
	return ok
}

// exited handles an agent that died.
func (s *session) exited(cause *messages.Failure) {
	if s.attachment != nil {
		s.stumble(cause)
		return
	}
	s.endExecution(s.failExecution(cause), false, func() {
		if s.run != nil && s.run.served {
			s.detach(cause)
		}
	})
}

// endExecution commits the events that end an execution, ends its agent, and goes on.
func (s *session) endExecution(events []*messages.Event, kill bool, then func()) {
	s.commit(append(s.cancelRequests(), events...), func() { s.endAgent(kill, then) })
}

func (s *session) failExecution(cause *messages.Failure) []*messages.Event {
	if !s.state.Live() {
		return nil
	}
	return s.inRun(event.List(&messages.ExecutionFailed{Cause: cause}))
}

func (s *session) stopExecution(reason string) []*messages.Event {
	if !s.state.Live() {
		return nil
	}
	return s.inRun(event.List(&messages.ExecutionStopped{Reason: reason}))
}

func (s *session) progress(status messages.ExecutionStatus) []*messages.Event {
	if s.state.GetExecution().GetStatus() == status {
		return nil
	}
	return s.inRun(event.List(&messages.ExecutionProgressed{Status: status}))
}
