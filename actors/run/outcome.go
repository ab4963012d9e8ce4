package run

import (
	"cmp"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/handoff"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

func (r *run) turnEnded(turn *mail.TurnEnded) {
	if turn.Failure != nil {
		stage := mail.Prompting
		if turn.Unsent {
			stage = mail.Sending
		}
		r.failed(stage, turn.Failure, turn)
		return
	}
	finished := turn.Turn.StopReason != "cancelled"
	over := &mail.AttemptOver{Accepted: finished && !r.attempt.accepted, Ended: &messages.AttemptEnded{Unsent: turn.Unsent}}
	switch {
	case r.attempt.phase == cancelling:
		r.interrupted(over, turn)
	case finished:
		r.end(over, messages.RunStatus_RUN_STATUS_COMPLETED, nil, turn)
	default:
		over.Ended.Cause = fault.New(fault.Stopped, "%s cancelled the turn", r.attempt.attached.State.GetAgent())
		r.end(over, messages.RunStatus_RUN_STATUS_INTERRUPTED, over.Ended.GetCause(), turn)
	}
}

// detached means that the prompt was never sent: a provider that took one ends the turn before it exits.
func (r *run) detached(cause *messages.Failure) {
	if r.attempt.attached == nil {
		r.failed(mail.Preparing, cause, nil)
	} else {
		r.failed(mail.Sending, cause, nil)
	}
}

// failed carries out the supervision policy's verdict on an attempt.
func (r *run) failed(stage mail.Stage, cause *messages.Failure, turn *mail.TurnEnded) {
	a := &r.attempt
	if stage == mail.Sending {
		r.misfires++
	}
	noRoom := r.whyNoReplacement(cause)
	verdict := supervision.Decide(cause, mail.Situation{
		Stage: stage, Tries: r.misfires, Accepted: a.accepted,
		CanReplace: noRoom == "", CanFallBack: len(r.fallbacks) > 0, FallingBack: r.goal.Fallback != nil,
	})
	over := &mail.AttemptOver{Ended: &messages.AttemptEnded{
		Cause: cause, Unsent: stage != mail.Prompting, Refused: stage == mail.Prompting && !a.accepted && isRefusal(cause),
	}}
	if verdict.EndAgent {
		over.Fatal = cause
	}
	if a.phase == cancelling {
		r.interrupted(over, turn)
		return
	}
	switch verdict.Action {
	case mail.Fail:
		r.end(over, messages.RunStatus_RUN_STATUS_FAILED, r.explain(cause, noRoom), turn)
		return
	case mail.Replace:
		r.goal.Exhausted, r.goal.Detail = true, cmp.Or(r.goal.Detail, cause.GetMessage())
	case mail.FallBack:
		r.fallBack(cause)
	case mail.Retry:
	}
	r.again(over)
}

func isRefusal(cause *messages.Failure) bool {
	code := cause.GetCode()
	return code == fault.ContextExhausted || code == fault.UsageLimit || code == fault.LoginNeeded
}

// whyNoReplacement says why a fresh native session would not help with a full window, or "" if it may.
func (r *run) whyNoReplacement(cause *messages.Failure) string {
	a := &r.attempt
	if cause.GetCode() != fault.ContextExhausted || a.attached == nil {
		return "nothing was replaced"
	}
	agent, sent := a.attached.State.Current(), a.phase >= turning
	fresh := !agent.GetNative().GetPrompted()
	switch {
	case a.accepted:
		return "it had begun work, so the message is not sent again; the next one goes to a fresh native session, with the conversation"
	case !handoff.Fits(agent.GetWindow(), contentOf(a.messages), r.deps.Limits), fresh && sent && !a.handoff:
		return "the message does not fit even an empty context window; send a shorter one"
	case r.replaced[a.attached.State.GetAgent()], fresh && !sent:
		return "a fresh native session is too small as well; send a shorter message, choose a model with a larger window, or reset the session"
	}
	return ""
}

func (r *run) fallBack(cause *messages.Failure) {
	if tried := r.goal.Fallback; tried != nil {
		r.passOver(tried, cause)
	} else {
		r.limit = cause
	}
	r.goal, r.fallbacks = mail.Goal{Fallback: r.fallbacks[0], Detail: r.limit.GetMessage()}, r.fallbacks[1:]
	if r.goal.Fallback == nil {
		r.goal.Detail = ""
	}
}

func (r *run) passOver(target *mail.Target, cause *messages.Failure) {
	r.passedOver = append(r.passedOver, cmp.Or(target.Profile, target.Agent)+": "+cause.GetMessage())
}

// explain adds to a run's cause why nothing more was tried.
func (r *run) explain(cause *messages.Failure, noRoom string) *messages.Failure {
	if tried := r.goal.Fallback; tried != nil {
		r.passOver(tried, cause)
		cause = r.limit
	}
	switch {
	case cause.GetCode() == fault.ContextExhausted:
		return fault.Reword(cause, "%s; %s", cause.GetMessage(), noRoom)
	case cause.GetCode() == fault.UsageLimit && len(r.passedOver) > 0:
		return fault.Reword(cause, "%s; no fallback could take over (%s)", cause.GetMessage(), strings.Join(r.passedOver, "; "))
	}
	return cause
}

// again starts the next attempt, with the messages that this one leaves unsent.
func (r *run) again(over *mail.AttemptOver) {
	r.timer.Stop()
	over.Attempt = r.attempt.number
	r.tell(over)
	r.unsent = append(r.unsent, r.attempt.messages...)
	r.attempt = attempt{number: r.attempt.number + 1}
	r.attach()
}

func (r *run) end(over *mail.AttemptOver, status messages.RunStatus, cause *messages.Failure, turn *mail.TurnEnded) {
	r.timer.Stop()
	over.Attempt, over.Run = r.attempt.number, &messages.RunEnded{Status: status, Cause: cause}
	if turn != nil {
		over.Run.StopReason, over.Run.Tokens = turn.Turn.StopReason, turn.Turn.Tokens
	}
	r.attempt = attempt{phase: ended}
	r.tell(over)
}
