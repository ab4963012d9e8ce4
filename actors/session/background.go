package session

import (
	"log/slog"
	"slices"
	"time"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// An agent can work outside any turn: a command that it left running, or its own answer to a job
// that has ended. That is shown as work, puts off parking, and is ended by a stop.

// quietTime is the silence after which work outside a turn counts as over, if no tool call is open.
const quietTime = 5 * time.Second

// followedCalls bounds the open tool calls that a session keeps in mind.
const followedCalls = 256

type straysEnded struct {
	mail.Private
	err error
}

func (e *straysEnded) warn(logger *slog.Logger, session string) {
	if e.err != nil {
		logger.Warn("an agent's children could not all be ended", "session", session, "error", e.err)
	}
}

func isWork(e *messages.Event) bool { return !event.IsNotice(e) }

func usesTool(e *messages.Event) bool {
	return isWork(e) && e.GetAgentMessage() == nil && e.GetAgentThought() == nil
}

func (l *link) noteCalls(stored []*messages.Event) {
	if l != nil {
		l.calls.Most = followedCalls
		for _, e := range stored {
			l.calls.Note(e)
		}
	}
}

// noteTurn sees the end of an attempt. Only a prompt that reached the agent takes the place of what it was doing alone.
func (l *link) noteTurn(ended *messages.AttemptEnded) {
	if l != nil && !ended.GetUnsent() {
		l.workedAlone = false
	}
}

// leaveNative forgets the calls of a native session that is given up. The process may still be running them.
func (l *link) leaveNative() { l.calls, l.leftCalls = work.Calls{}, l.leftCalls || l.calls.Open() }

func (l *link) hasOpenCall() bool { return l != nil && l.calls.Open() }

// mayBeWorking is generous, since an agent that is silent may be waiting for its model.
func (l *link) mayBeWorking() bool {
	return l != nil && (l.workedAlone || l.leftCalls || l.calls.Open())
}

// noteWork sees what the agent does outside a turn. It returns the event that shows it as at work, if it has begun to use tools.
func (s *session) noteWork(events []*messages.Event) []*messages.Event {
	s.agent.workedAlone = s.agent.workedAlone || slices.ContainsFunc(events, isWork)
	if !slices.ContainsFunc(events, usesTool) || s.log.state.GetBackgroundWork() || s.log.state.GetRun() != nil {
		return events
	}
	return append(events, event.List(&messages.BackgroundWork{Active: true})...)
}

// stopWork ends an agent and all that it has started. The next prompt resumes it.
func stopWork(log *journal) effects {
	return append(park(log, "it was still at work when it was stopped"), endStrays{})
}
