package supervision

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// A native session can be stuck for good: its load hangs, the model rejects its history, or its
// adapter has lost its engine. So failures are counted across runs, and each leads a step further:
// try again, restart the process, replace the native session. A handoff loses things, so a failure
// of the service counts for nothing, and a replacement that fails in the same way is undone.

const (
	retry   = messages.RecoveryStep_RECOVERY_STEP_RETRY
	restart = messages.RecoveryStep_RECOVERY_STEP_RESTART
	replace = messages.RecoveryStep_RECOVERY_STEP_REPLACE
	goBack  = messages.RecoveryStep_RECOVERY_STEP_GO_BACK
)

// escalate adds the next step to a verdict that would otherwise leave things as they are.
func escalate(verdict *mail.Verdict, failure *messages.Failure, at mail.Situation) {
	if verdict.Action != mail.Fail || !suspicious(failure, at.Suspect) {
		return
	}
	switch {
	case at.Stage == mail.Loading, at.Stage == mail.Restoring && at.Loaded && !survives(failure.GetCode()):
		afterFailedLoad(verdict, failure, at.Suspect)
	case at.Stage == mail.Sending, at.Stage == mail.Prompting:
		verdict.Recovery, verdict.Advice = afterFailedPrompt(failure, at.Suspect)
		verdict.EndAgent = verdict.EndAgent || verdict.Recovery.GetNext() != retry
	}
}

// ReplacesAtOnce reports whether a prompt that was turned down with this error goes to a fresh native session in the same run.
func ReplacesAtOnce(failure *messages.Failure, suspect mail.Suspect) bool {
	if !suspicious(failure, suspect) || !survives(failure.GetCode()) {
		// An agent that died may have done more than it told us.
		return false
	}
	plan, _ := afterFailedPrompt(failure, suspect)
	return plan.GetNext() == replace
}

func suspicious(failure *messages.Failure, suspect mail.Suspect) bool {
	switch failure.GetCode() {
	case fault.AgentError, fault.AgentUnavailable, fault.AgentExited, fault.Protocol, fault.Limit, fault.TimedOut, fault.ResumeFailed:
		return suspect.Record.GetNative() != nil && !fault.OfService(failure)
	default:
		return false
	}
}

// count returns the plan with this failure counted. One run counts once.
func count(failure *messages.Failure, suspect mail.Suspect) *messages.RecoveryPlanned {
	native := suspect.Record.GetNative()
	plan := &messages.RecoveryPlanned{Agent: suspect.Agent, Failures: native.GetTrouble().GetFailures(), Error: fault.Gist(failure), Next: restart}
	if plan.Failures == 0 || suspect.Run == 0 || suspect.Run != native.GetTroubleRun() {
		plan.Failures++
	}
	if locked(failure) && native.GetTrouble().GetError() != plan.GetError() {
		// Another program may have the native session for a while, whatever went wrong before.
		plan.Failures = 1
	}
	return plan
}

func locked(failure *messages.Failure) bool { return failure.GetCode() == fault.AgentUnavailable }

// afterFailedLoad has the second run in a row replace the native session, and for a lock the third.
// Each has tried again already, in new processes too.
func afterFailedLoad(verdict *mail.Verdict, failure *messages.Failure, suspect mail.Suspect) {
	plan, last := count(failure, suspect), uint32(2)
	if locked(failure) {
		last = 3
	}
	switch {
	case plan.GetFailures() >= last:
		verdict.Action = mail.Replace
	case plan.GetFailures() == last-1:
		verdict.Recovery, verdict.Advice = plan, "the next prompt tries the load again, and if that fails hands the conversation to a fresh native session"
	default:
		verdict.Recovery, verdict.Advice = plan, "the next prompt tries the load again"
	}
}

func afterFailedPrompt(failure *messages.Failure, suspect mail.Suspect) (plan *messages.RecoveryPlanned, advice string) {
	plan = count(failure, suspect)
	step := plan.GetFailures()
	if !survives(failure.GetCode()) {
		// Its process is gone, so to try again is to restart.
		step++
	}
	switch original := suspect.Record.GetOriginal(); {
	case original != nil && original.GetTrouble().GetError() == plan.GetError():
		plan.Next = goBack
		return plan, "a fresh native session failed in the same way, so the next prompt goes back to the original"
	case step == 1:
		plan.Next = retry
		return plan, "the next prompt tries again"
	case slices.Contains(suspect.Record.GetNative().GetClearedOf(), plan.GetError()):
		return plan, "a fresh native session has had this error too, so this one is kept; the next prompt restarts the agent"
	case step == 2:
		return plan, "the next prompt restarts the agent"
	}
	plan.Next = replace
	return plan, "the next prompt hands the conversation to a fresh native session"
}
