package run

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/conversation/handoff"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/supervision"
)

// unsentTries is how often a prompt may miss its agent.
const unsentTries = 3

// course is what a run remembers from one attempt to the next. Its methods do no I/O.
type course struct {
	bounds limits.Limits
	goal   mail.Goal
	// agent is the session's.
	agent string
	// stop is why the run is to end, once that is decided.
	stop *messages.Failure
	// replaced holds the agents whose native session this run has replaced.
	replaced map[string]bool
	// carriesOn says that an attempt that is cut short does not end the run, and reviews that a turn that ends well need not.
	carriesOn, reviews bool
	// limit is the error that led to the ways, and limits says when each that was met ends, if that is known.
	ways
	limit  *messages.Failure
	limits []*timestamppb.Timestamp
	// wait is the failure that the run is to wait out, and rested says that it has just done so.
	wait     *messages.Failure
	rested   bool
	misfires int
	// clearedAt is the last message that asked for a reset.
	clearedAt uint64
}

// decide says what comes of an attempt: the run ends, pauses, or goes on at once with the messages that it returns.
func (c *course) decide(a *attempt, o outcome) (over *mail.AttemptOver, again []message) {
	// An agent leaves a prompt that it refused out of its context, and so any handoff in it.
	kept := a.answered && (!a.handoff || o.turn.StopReason != "refusal")
	over = &mail.AttemptOver{Accepted: o.finished() && kept && !a.accepted, Ended: &messages.AttemptEnded{
		Tokens: o.turn.Tokens, Unsent: o.unsent, Refused: o.stage == mail.Prompting && !a.accepted && isRefusal(o.failure),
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
	if o.failure.GetCode() == fault.UsageLimit {
		c.limits = append(c.limits, o.failure.GetRetryTime())
	}
	switch {
	case o.finished() && c.stop.GetCode() == fault.Budget && !c.reviews:
		// The turn was over as its cost became known.
		end(messages.RunStatus_RUN_STATUS_COMPLETED, nil)
	case o.finished() && c.stop.GetCode() == fault.Closed && c.carriesOn:
		// The next host must not take this turn for one that was cut short.
		end(messages.RunStatus_RUN_STATUS_INTERRUPTED, c.stop)
	case o.interrupted && c.stop != nil:
		over.Ended.Cause = cmp.Or(over.Ended.Cause, c.stop)
		end(statusOf(c.stop), c.stop)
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
		// The next turn has a new message, and may need a replacement and tries of its own.
		clear(c.replaced)
		if c.misfires, over.Pause = 0, c.reviews; !over.Pause {
			end(messages.RunStatus_RUN_STATUS_COMPLETED, nil)
		}
	case o.failure == nil:
		over.Ended.Cause = fault.New(fault.Stopped, "%s cancelled the turn", a.attached.State.GetAgent())
		end(messages.RunStatus_RUN_STATUS_INTERRUPTED, over.Ended.GetCause())
	case c.stuck(a, o):
		over.Ended.Refused = true
	case c.findAnotherWay(a, o):
	case c.carryOn(a, o.failure):
		over.Pause = true
	default:
		end(messages.RunStatus_RUN_STATUS_FAILED, c.explain(a, o.failure))
	}
	return over, a.messages
}

// statusOf returns the status of a run that is stopped for a cause.
func statusOf(stop *messages.Failure) messages.RunStatus {
	if stop.GetCode() == fault.Budget {
		return messages.RunStatus_RUN_STATUS_FAILED
	}
	return messages.RunStatus_RUN_STATUS_INTERRUPTED
}

// carryOn reports whether the run outlives a failure that would end any other. If it must wait first, that is in c.wait.
func (c *course) carryOn(a *attempt, cause *messages.Failure) bool {
	switch code := cause.GetCode(); {
	case !c.carriesOn:
		return false
	case code == fault.UsageLimit && len(c.fallbacks) > 0:
		c.fallBack(cause)
	case code == fault.UsageLimit, c.goal.Fallback != nil:
		c.wait = c.explain(a, cause)
	case cause.GetServiceFault():
		c.wait, c.limits = cause, nil
	case code == fault.ContextExhausted:
		// The native session is marked as full, and so is replaced.
		if !a.accepted {
			return false
		}
	case code != fault.AgentExited && code != fault.Protocol && code != fault.Limit:
		return false
	}
	clear(c.replaced)
	return true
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
	case !handoff.Fits(agent.GetWindow(), contentOf(a.messages), c.bounds), fresh && a.sent && !a.handoff:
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
	case cause.GetCode() != fault.UsageLimit:
		return cause
	case len(c.fallbacks) > 0 && c.fallbacks[0] != nil:
		return fault.Reword(cause, "%s; it had begun work, so the message is not sent again; the next prompt goes to %s", cause.GetMessage(), nameOf(c.fallbacks[0]))
	case len(c.passedOver) > 0:
		cause = fault.Reword(cause, "%s; no fallback could take over (%s)", cause.GetMessage(), strings.Join(c.passedOver, "; "))
	}
	if c.carriesOn {
		return cause
	}
	return fault.Reword(cause, "%s; the next prompt goes to %s again", cause.GetMessage(), c.agent)
}

// moved notes that an attempt's write is in the log.
func (c *course) moved(to *mail.Attached) {
	if c.goal.Fallback != nil {
		c.leftOwn()
	}
	c.goal, c.agent = mail.Goal{}, to.State.GetAgent()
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
