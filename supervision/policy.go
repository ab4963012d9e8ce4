// Package supervision decides what every failure means, and holds the actor that
// is the parent of all sessions. It is part of the runtime's inside, and its API
// may change: hosts use package agentruntime.
//
// Whether a failure comes as a message or as a panic, the order is the same: the
// execution is stored as failed, its process is ended, the run is failed, and
// only then is anyone who waits answered.
package supervision

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// An agent that answers this many loads with errors of no known kind has lost the session.
	unclassifiedLoads = 3
	loadTries         = 4
	unsentTries       = 3
)

// Decide says what a failure leads to. It is the one policy, and does no I/O.
func Decide(failure *messages.Failure, at mail.Situation) mail.Verdict {
	code := failure.GetCode()
	switch at.Stage {
	case mail.Loading:
		return afterLoad(code, at)
	case mail.Creating:
		return afterCreate(code, at)
	case mail.Preparing, mail.Sending, mail.Prompting:
		return afterAttempt(code, at)
	default:
		// A restore that was rejected would be rejected again.
		return mail.Verdict{Action: mail.Fail, EndAgent: true}
	}
}

func afterLoad(code messages.FailureCode, at mail.Situation) mail.Verdict {
	switch {
	case code == fault.ResumeFailed, code == fault.ContextExhausted, code == fault.AgentError && at.Unclassified >= unclassifiedLoads:
		return mail.Verdict{Action: mail.Replace}
	case at.Tries >= loadTries:
	case code == fault.AgentError, code == fault.AgentUnavailable:
		return mail.Verdict{Action: mail.Retry}
	case code == fault.AgentExited, code == fault.TimedOut:
		return mail.Verdict{Action: mail.Retry, EndAgent: true}
	}
	return mail.Verdict{Action: mail.Fail, EndAgent: true}
}

// afterCreate tries a new process if the old one had a native session already: some hold only one.
func afterCreate(code messages.FailureCode, at mail.Situation) mail.Verdict {
	// A replacement that is the old session again is not retried: the retry would find
	// that session loaded, and carry on without its history.
	if at.UsedProcess && (at.Reset || code != fault.SessionReused && code != fault.LoginNeeded) {
		return mail.Verdict{Action: mail.Retry, EndAgent: true}
	}
	return mail.Verdict{Action: mail.Fail, EndAgent: true}
}

func afterAttempt(code messages.FailureCode, at mail.Situation) mail.Verdict {
	verdict := mail.Verdict{Action: mail.Fail, EndAgent: at.Stage != mail.Preparing && !survives(code)}
	switch {
	case at.Accepted:
		// Sending it again could repeat a tool call.
	case code == fault.ContextExhausted && at.CanReplace:
		verdict.Action = mail.Replace
	case (code == fault.UsageLimit || at.FallingBack) && at.CanFallBack:
		verdict.Action = mail.FallBack
	case at.Stage == mail.Sending && at.Tries < unsentTries && (code == fault.AgentExited || code == fault.SettingRefused):
		// The agent died or drifted in the moment before the prompt, and never saw it.
		verdict.Action = mail.Retry
	}
	return verdict
}

// survives reports whether an agent that ended a prompt like this can take the next. One that
// needs a login is ended, since only a new process reads new credentials.
func survives(code messages.FailureCode) bool {
	switch code {
	case fault.AgentError, fault.AgentUnavailable, fault.ContextExhausted, fault.UsageLimit,
		fault.Invalid, fault.SettingRefused, fault.Stopped:
		return true
	default:
		return false
	}
}

// Escalate is a session's strategy. A panic in a run or a provider is the session's own,
// so that there is one way back from any: the session is rebuilt from its log.
func Escalate() actor.SupervisorStrategy {
	return strategy(func(parent actor.Supervisor, _ *actor.PID, reason any) { parent.EscalateFailure(reason, nil) })
}

type strategy func(parent actor.Supervisor, child *actor.PID, reason any)

func (s strategy) HandleFailure(_ *actor.ActorSystem, parent actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	s(parent, child, reason)
}
