package supervision

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// An agent that answers this many loads with errors of no known kind has lost the session.
	unclassifiedLoads = 3
	loadTries         = 4
)

func afterLoad(failure *messages.Failure, at mail.Situation) (action mail.Action, endAgent bool) {
	switch code := failure.GetCode(); {
	case code == fault.ResumeFailed, code == fault.ContextExhausted, code == fault.AgentError && at.Unclassified >= unclassifiedLoads:
		return mail.Replace, false
	case at.Tries >= loadTries:
	case code == fault.AgentError, code == fault.AgentUnavailable:
		return mail.Retry, false
	case code == fault.AgentExited, code == fault.TimedOut:
		return mail.Retry, true
	}
	return mail.Fail, true
}

// afterCreate tries a new process if the old one had a native session already: some hold only one.
func afterCreate(code messages.FailureCode, at mail.Situation) mail.Action {
	// A replacement that is the old session again is not retried: the retry would find
	// that session loaded, and carry on without its history.
	if at.UsedProcess && (at.Reset || code != fault.SessionReused && code != fault.LoginNeeded) {
		return mail.Retry
	}
	return mail.Fail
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

// reportCrash is the supervisor's strategy. It turns a session's panic into a message.
type reportCrash struct{ deps *deps.Deps }

func (s reportCrash) HandleFailure(_ *actor.ActorSystem, _ actor.Supervisor, child *actor.PID, _ *actor.RestartStatistics, reason, _ any) {
	cause, ok := reason.(*messages.Failure)
	if !ok {
		cause = fault.New(fault.Internal, "panic: %v", reason)
	}
	s.deps.Send(s.deps.Supervisor, &crashed{child: child, cause: cause})
}

type crashed struct {
	mail.Private
	child *actor.PID
	cause *messages.Failure
}
