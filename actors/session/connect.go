package session

import (
	"slices"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

// loadPause is the pause before the second load. It doubles for each later one.
const loadPause = 250 * time.Millisecond

func (s *session) attach(a *attachment) {
	s.attachment = a
	switch {
	case a.path != inPlace:
		started := &messages.ExecutionStarted{Number: s.state.GetExecution().GetNumber() + 1, Agent: a.agent}
		events := slices.Concat(s.cancelRequests(), s.stopExecution("the session is moving on"), s.inRun(event.List(started)))
		s.resolve(events, s.connect)
	case a.from == "" && a.snapshot.InForce(s.link.catalog):
		s.restored()
	default:
		s.limitStart()
		s.beginRestore()
	}
}

// connect opens the native session in the live process if it may, and otherwise in a new one.
func (s *session) connect() {
	a := s.attachment
	a.timer.Stop()
	if s.link != nil && s.link.agent == a.agent && !a.restart {
		s.limitStart()
		s.open()
		return
	}
	a.step, a.restart = launching, false
	s.endAgent(false, func() { s.startAgent(a.agent) })
}

// launching starts the clock only once there is room: a wait for others is not this agent's fault.
func (s *session) launching(waiting bool) {
	if waiting {
		s.commit(s.progress(messages.ExecutionStatus_EXECUTION_STATUS_WAITING), nil)
		return
	}
	s.limitStart()
	s.commit(s.progress(messages.ExecutionStatus_EXECUTION_STATUS_STARTING), nil)
}

func (s *session) limitStart() {
	a, limit := s.attachment, s.deps.Limits.StartTimeout
	a.timer.Set(s.deps, s.ctx.Self(), limit, func() {
		s.stumble(fault.New(fault.TimedOut, "%s was not ready within %v; check that it starts and answers when run by itself", a.agent, limit))
	})
}

func (s *session) open() {
	a, request := s.attachment, &mail.Open{}
	if a.path == resume {
		request.NativeID = s.nativeID(a.agent)
	}
	a.step, a.notices, a.tries.UsedProcess = opening, nil, s.link.used
	s.deps.Send(s.link.pid, request)
}

func (s *session) opened(msg *mail.Opened) {
	a := s.attachment
	if msg.Failure != nil {
		s.stumble(msg.Failure)
		return
	}
	s.link.used, s.link.catalog = true, msg.Catalog
	a.ready = &messages.ExecutionReady{NativeId: msg.NativeID, Resumed: a.path == resume}
	native := s.state.GetAgents()[a.agent].GetNative()
	switch {
	case a.path == fresh && msg.NativeID != "" && slices.Contains(a.stale, msg.NativeID):
		s.stumble(fault.New(fault.SessionReused,
			"asked for a new native session, %s handed back the same session (%s); nothing was changed", a.agent, msg.NativeID))
		return
	case a.path == fresh || msg.Replay == nil:
	case msg.Replay.Empty && native.GetAccepted():
		a.stale = append(a.stale, msg.NativeID)
		s.stumble(fault.New(fault.ResumeFailed, "%s loaded the native session with no history", a.agent))
		return
	case msg.Replay.Empty:
		// It was prompted, and finished no turn. An agent may not save such a one.
		a.ready.TurnsMissing = 1
	default:
		a.ready.TurnsMissing = uint32(native.Missing(msg.Replay.UserMessages))
	}
	s.beginRestore()
}

// stumble carries out the supervision policy's verdict on whatever went wrong in an attachment.
func (s *session) stumble(cause *messages.Failure) {
	a := s.attachment
	switch {
	case a.step == pausing:
		s.endAgent(false, func() {})
		return
	case a.step != opening:
		a.tries.Stage = mail.Restoring
	case a.path == resume:
		a.tries.Stage = mail.Loading
		a.tries.Tries++
		if cause.GetCode() == fault.AgentError {
			a.tries.Unclassified++
		}
	default:
		a.tries.Stage, a.tries.Reset = mail.Creating, a.reset
	}
	verdict := supervision.Decide(cause, a.tries)
	a.restart = verdict.EndAgent || s.link.exited
	switch {
	case verdict.Action == mail.Replace:
		reason := messages.TransferReason_TRANSFER_REASON_RESUME_FAILED
		if cause.GetCode() == fault.ContextExhausted {
			reason = messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED
		}
		a.replace(s.nativeID(a.agent), reason, cause.GetMessage())
		s.connect()
	case verdict.Action == mail.Retry && a.path == fresh:
		s.connect()
	case verdict.Action == mail.Retry:
		s.pauseLoad()
	default:
		s.failAttachment(cause)
	}
}

func (s *session) pauseLoad() {
	a := s.attachment
	a.step = pausing
	a.timer.Stop()
	pause := func() { a.timer.Set(s.deps, s.ctx.Self(), loadPause<<(a.tries.Tries-1), s.connect) }
	if a.restart {
		s.endAgent(false, pause)
	} else {
		pause()
	}
}
