package session

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

// path is the way into a native session.
type path int

const (
	inPlace path = iota // the live one, whose settings are put right
	resume              // the stored one, loaded again
	fresh               // a new one
)

// step is how far an attachment has come.
type step int

const (
	launching step = iota
	opening
	pausing    // before a load is tried again
	cataloging // waiting for the agent to say what it offers
	restoring
	offered // to the run, whose write stores the move
)

// attachment brings the session to a native session with a snapshot in force. Every way
// into one is an attachment: first start, resume, replacement, reset, set, switch and fork.
// Until it is committed, the session's settings and native id stay as they were.
type attachment struct {
	agent    string
	snapshot settings.Snapshot
	// from is the first field to send, or "" for all.
	from string
	path path
	goal mail.Goal

	// reset and switched are what the attachment is for, if anything.
	reset    bool
	restart  bool
	switched *messages.AgentSwitched
	policy   *messages.PolicyChanged
	// reason is set if it is a transfer.
	reason messages.TransferReason
	detail string
	// stale are the native ids that a new session must not have.
	stale []string

	step    step
	tries   mail.Situation
	ready   *messages.ExecutionReady
	restore *settings.Restore
	// notices are the new native session's, and wait for the commit.
	notices  []*messages.Event
	timer    deps.Timer
	afterEnd func()
}

// plan chooses the way to an agent's native session, and takes the snapshot.
func (s *session) plan(agent string) *attachment {
	record := s.state.GetAgents()[agent]
	native := record.GetNative()
	a := &attachment{agent: agent, snapshot: settings.Of(record.GetSnapshot()), path: fresh, stale: slices.Clone(record.GetRetired())}
	live := s.link != nil && s.link.agent == agent
	if live {
		a.snapshot = a.snapshot.Take(s.link.catalog)
	}
	switch {
	case native == nil && s.state.GetForked():
		a.reason = messages.TransferReason_TRANSFER_REASON_FORK
	case native.GetForeign() && native.GetPrompted():
		a.replace(native.GetId(), messages.TransferReason_TRANSFER_REASON_RESUME_FAILED, "the session was imported, and the native session is its source's")
	case native.GetUncertain():
		a.replace(native.GetId(), messages.TransferReason_TRANSFER_REASON_DELIVERY_UNCERTAIN, "")
	case native.GetExhausted():
		a.replace(native.GetId(), messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED, "")
	case live:
		a.path = inPlace
	case !native.GetPrompted():
		// Most agents keep no session that was never prompted, and nothing is lost with it.
	case native.GetId() == "":
		a.replace("", messages.TransferReason_TRANSFER_REASON_RESUME_FAILED, "the agent has no native ids")
	default:
		a.path = resume
	}
	return a
}

func (s *session) planFor(goal mail.Goal) *attachment {
	var a *attachment
	if goal.Fallback != nil {
		a = s.planSwitch(goal.Fallback, messages.TransferReason_TRANSFER_REASON_USAGE_LIMIT)
		a.switched.Fallbacks, a.detail = s.state.GetFallbacks(), goal.Detail
	} else {
		a = s.plan(s.state.GetAgent())
	}
	if goal.Exhausted {
		if a.reason == messages.TransferReason_TRANSFER_REASON_DELIVERY_UNCERTAIN {
			// The agent has said why it did not accept the handoff.
			a.reason = messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED
		}
		a.replace(s.nativeID(a.agent), messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED, goal.Detail)
	}
	a.goal = goal
	return a
}

func (s *session) planSwitch(to *mail.Target, reason messages.TransferReason) *attachment {
	a, record := s.plan(to.Agent), s.state.GetAgents()[to.Agent]
	a.switched = &messages.AgentSwitched{Agent: to.Agent, Profile: to.Profile, Fallbacks: to.Fallbacks, Reason: reason}
	chosen := to.Explicit
	switch {
	case to.Profile == "":
		a.switched.Profile, a.switched.Fallbacks = record.GetProfile(), s.state.GetFallbacks()
	case to.Profile != record.GetProfile():
		// On a return to the same profile, what the session has stored since then wins.
		chosen = settings.Merge(to.Config, to.Explicit)
	}
	a.snapshot = a.snapshot.Choose(chosen)
	if to.Agent != s.state.GetAgent() {
		a.reason = reason
	}
	return a
}

// replace turns to a new native session. A move to another agent keeps its own reason.
func (a *attachment) replace(old string, reason messages.TransferReason, detail string) {
	a.path, a.stale = fresh, append(a.stale, old)
	if a.reason == messages.TransferReason_TRANSFER_REASON_UNSPECIFIED {
		a.reason = reason
	}
	if a.detail == "" {
		a.detail = detail
	}
}

func (s *session) nativeID(agent string) string {
	return s.state.GetAgents()[agent].GetNative().GetId()
}

// outcome returns the payloads that store an attachment whose restore has succeeded.
func (s *session) outcome(a *attachment) (payloads []proto.Message) {
	if a.reset {
		payloads = append(payloads, &messages.ContextReset{})
	}
	if a.switched != nil {
		payloads = append(payloads, a.switched)
	}
	if a.policy != nil {
		payloads = append(payloads, a.policy)
	}
	if changed := a.snapshot.Since(s.state.GetAgents()[a.agent].GetSnapshot()); changed != nil {
		payloads = append(payloads, changed)
	}
	if a.path != inPlace {
		payloads = append(payloads, a.ready)
	}
	if a.reason != messages.TransferReason_TRANSFER_REASON_UNSPECIFIED {
		payloads = append(payloads, &messages.TransferRecorded{
			Reason: a.reason, Detail: a.detail,
			FromAgent: s.state.GetAgent(), FromNativeId: s.nativeID(s.state.GetAgent()), ToAgent: a.agent, ToNativeId: a.ready.GetNativeId(),
		})
	}
	return payloads
}
