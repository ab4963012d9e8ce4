package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/handoff"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

// unsentTries is how often a prompt may miss its agent.
const unsentTries = 3

// course is what a run remembers from one attempt to the next. Its methods do no I/O.
type course struct {
	limits limits.Limits
	goal   mail.Goal
	// stop is why the run is to end, once that is decided.
	stop *messages.Failure
	// replaced holds the agents whose native session this run has replaced.
	replaced map[string]bool
	// fallbacks are those not yet tried; nil stands for the session's own agent.
	// passedOver says what came of the others, and limit is the error that led to them.
	fallbacks  []*mail.Target
	passedOver []string
	limit      *messages.Failure
	misfires   int
	// clearedAt is the last message that asked for a reset.
	clearedAt uint64
}

// decide says what comes of an attempt. If the run goes on, it returns the messages to send again.
func (c *course) decide(a *attempt, o outcome) (over *mail.AttemptOver, again []message) {
	// An agent leaves a prompt that it refused out of its context, and so any handoff in it.
	kept := a.answered && (!a.handoff || o.turn.StopReason != "refusal")
	over = &mail.AttemptOver{Accepted: o.finished() && kept && !a.accepted, Ended: &messages.AttemptEnded{
		Unsent: o.unsent, Refused: o.stage == mail.Prompting && !a.accepted && isRefusal(o.failure),
	}}
	if o.failure != nil && o.stage != mail.Preparing {
		over.Failure, over.Stage = o.failure, o.stage
	}
	if o.failure != nil && o.stage == mail.Sending {
		c.misfires++
	}
	if o.stage != mail.Stopping {
		over.Ended.Cause = o.failure
	}
	if o.cleared {
		a.messages = c.sinceReset(a.messages)
	}
	end := func(status messages.RunStatus, cause *messages.Failure) {
		over.Run = &messages.RunEnded{Status: status, Cause: cause, StopReason: o.turn.StopReason, Tokens: o.turn.Tokens}
	}
	switch {
	case o.interrupted && c.stop != nil:
		over.Ended.Cause = cmp.Or(over.Ended.Cause, c.stop)
		end(messages.RunStatus_RUN_STATUS_INTERRUPTED, c.stop)
	case o.interrupted:
		over.Ended.Cause = cmp.Or(over.Ended.Cause, fault.New(fault.Stopped, "the run was steered"))
		if !o.unsent {
			// A steer is a new message, and may need a replacement of its own.
			clear(c.replaced)
			return over, nil
		}
	case o.cleared:
		if len(a.messages) == 0 {
			end(messages.RunStatus_RUN_STATUS_COMPLETED, nil)
		}
	case o.finished():
		if !a.answered && !a.accepted {
			over.Notice = event.Notice("warning", "%s ended its turn with no text and no tool call, so it may not have got the message", a.attached.State.GetAgent())
		}
		end(messages.RunStatus_RUN_STATUS_COMPLETED, nil)
	case o.failure == nil:
		over.Ended.Cause = fault.New(fault.Stopped, "%s cancelled the turn", a.attached.State.GetAgent())
		end(messages.RunStatus_RUN_STATUS_INTERRUPTED, over.Ended.GetCause())
	case c.stuck(a, o):
		over.Ended.Refused = true
	case !c.findAnotherWay(a, o):
		end(messages.RunStatus_RUN_STATUS_FAILED, c.explain(a, o.failure))
	}
	return over, a.messages
}

// stuck reports whether the native session turned the message down, and is replaced for that.
// The message then goes to the fresh one.
func (c *course) stuck(a *attempt, o outcome) bool {
	if o.stage != mail.Prompting || a.accepted {
		return false
	}
	now := a.attached.State
	suspect := mail.Suspect{Agent: now.GetAgent(), Record: now.Current(), Run: now.GetRun().GetId()}
	return !c.replaced[suspect.Agent] && supervision.ReplacesAtOnce(o.failure, suspect)
}

// findAnotherWay sets the goal of the attempt after one that failed, and reports whether there is to be one.
func (c *course) findAnotherWay(a *attempt, o outcome) bool {
	switch code := o.failure.GetCode(); {
	case a.accepted:
		// Sending it again could repeat a tool call.
		return false
	case code == fault.ContextExhausted && c.whyNoReplacement(a) == "":
		c.goal.Exhausted, c.goal.Detail = true, cmp.Or(c.goal.Detail, o.failure.GetMessage())
		return true
	case (code == fault.UsageLimit || c.goal.Fallback != nil) && len(c.fallbacks) > 0:
		c.fallBack(o.failure)
		return true
	default:
		// The agent died or drifted in the moment before the prompt, and never saw it.
		return o.stage == mail.Sending && c.misfires < unsentTries && (code == fault.AgentExited || code == fault.SettingRefused)
	}
}

func isRefusal(cause *messages.Failure) bool {
	code := cause.GetCode()
	return code == fault.ContextExhausted || code == fault.UsageLimit || code == fault.LoginNeeded
}

// whyNoReplacement says why a fresh native session would not help with a full window, or "" if it may.
func (c *course) whyNoReplacement(a *attempt) string {
	if a.attached == nil {
		return "nothing was replaced"
	}
	agent := a.attached.State.Current()
	fresh := !agent.GetNative().GetPrompted()
	switch {
	case a.accepted:
		return "it had begun work, so the message is not sent again; the next one goes to a fresh native session, with the conversation"
	case !handoff.Fits(agent.GetWindow(), contentOf(a.messages), c.limits), fresh && a.sent && !a.handoff:
		return "the message does not fit even an empty context window; send a shorter one"
	case c.replaced[a.attached.State.GetAgent()], fresh && !a.sent:
		return "a fresh native session is too small as well; send a shorter message, choose a model with a larger window, or reset the session"
	}
	return ""
}

// explain adds to a run's cause why nothing more was tried.
func (c *course) explain(a *attempt, cause *messages.Failure) *messages.Failure {
	if c.goal.Fallback != nil {
		c.passOver(cause)
		cause = c.limit
	}
	switch {
	case cause.GetCode() == fault.ContextExhausted:
		return fault.Reword(cause, "%s; %s", cause.GetMessage(), c.whyNoReplacement(a))
	case cause.GetCode() == fault.UsageLimit && len(c.passedOver) > 0:
		return fault.Reword(cause, "%s; no fallback could take over (%s)", cause.GetMessage(), strings.Join(c.passedOver, "; "))
	}
	return cause
}

func (c *course) begin(started *state.State, fallbacks []*mail.Target, passedOver []string) {
	c.fallbacks, c.passedOver = fallbacks, passedOver
	if started.Current().GetLimited() && len(fallbacks) > 0 {
		// The last run met the limit too late to move. If no fallback works, it may have lifted by now.
		c.fallbacks = append(c.fallbacks, nil)
		c.fallBack(fault.New(fault.UsageLimit, "%s reached a usage limit in the last run", started.GetAgent()))
	}
}

// giveUp is for a failure that no other agent would be spared.
func (c *course) giveUp() { c.goal, c.fallbacks = mail.Goal{}, nil }

func (c *course) fallBack(cause *messages.Failure) {
	if c.goal.Fallback != nil {
		c.passOver(cause)
	} else {
		c.limit = cause
	}
	if c.goal, c.fallbacks = (mail.Goal{Fallback: c.fallbacks[0]}), c.fallbacks[1:]; c.goal.Fallback != nil {
		c.goal.Detail = c.limit.GetMessage()
	}
}

// passOver notes why the fallback that is being tried did not take over.
func (c *course) passOver(cause *messages.Failure) {
	c.passedOver = append(c.passedOver, cmp.Or(c.goal.Fallback.Profile, c.goal.Fallback.Agent)+": "+cause.GetMessage())
}

// moved notes that an attempt's write is in the log.
func (c *course) moved(to *mail.Attached) {
	if c.goal.Fallback != nil {
		// The session's own agent is now the one being tried.
		c.fallbacks = slices.DeleteFunc(c.fallbacks, func(t *mail.Target) bool { return t == nil })
	}
	c.goal = mail.Goal{}
	if slices.ContainsFunc(to.Move, isReplacement) {
		c.replaced[to.State.GetAgent()] = true
	}
}

func isReplacement(e *messages.Event) bool {
	switch e.GetTransferRecorded().GetReason() {
	case messages.TransferReason_TRANSFER_REASON_RESUME_FAILED,
		messages.TransferReason_TRANSFER_REASON_DELIVERY_UNCERTAIN,
		messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED:
		return true
	default:
		return false
	}
}
