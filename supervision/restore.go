package supervision

import (
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// A session never fails its own execution. It reports what went wrong, a restore above all,
// and waits. The supervisor's verdict marks the execution failed; the session, as the only writer,
// then stores that, ends the agent, fails the run, and only then answers whoever waits.

// Judge gives the verdict on a failure that a session has reported.
func Judge(failure *messages.Failure, at mail.Situation) *mail.Verdict {
	verdict := &mail.Verdict{Action: mail.Fail, EndAgent: true}
	switch code := failure.GetCode(); at.Stage {
	case mail.Restoring, mail.Resting:
		// A restore that was rejected would be rejected again, and an agent that died is of no use.
	case mail.Loading:
		verdict.Action, verdict.EndAgent = afterLoad(failure, at)
	case mail.Creating:
		verdict.Action = afterCreate(code, at)
	case mail.Stopping:
		verdict.Kill = true
	case mail.Preparing, mail.Sending, mail.Prompting:
		verdict.EndAgent = !survives(code)
	}
	escalate(verdict, failure, at)
	calledOff := at.Stage < mail.Preparing && (failure.GetCode() == fault.Stopped || failure.GetCode() == fault.Closed)
	if verdict.Action == mail.Fail && verdict.EndAgent && !calledOff {
		verdict.Failed = markFailed(failure)
	}
	return verdict
}

// markFailed is the only maker of this event. A session that panicked or could not write gets it when it is rebuilt.
func markFailed(cause *messages.Failure) *messages.ExecutionFailed {
	if cause == nil {
		return nil
	}
	return &messages.ExecutionFailed{Cause: cause}
}
